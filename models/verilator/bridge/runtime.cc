// Verilator's library, with its printing and stopping left to bridge.cc.
int bridge_printf(const char* format, ...);
#define VL_PRINTF bridge_printf
#define VL_USER_FINISH
#define VL_USER_STOP
#define VL_USER_FATAL

#include "verilated.cpp"
#include "verilated_threads.cpp"
#if VM_PROBES
#include "verilated_cov.cpp"
#include "verilated_vcd_c.cpp"
#endif
