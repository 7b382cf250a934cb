/* The calling core's performance counters. Include pmsis.h. */
#pragma once

typedef enum {
  PI_PERF_ACTIVE_CYCLES = PULP_COUNT_ACTIVE_CYCLES,
  PI_PERF_INSTR = PULP_COUNT_INSTRUCTIONS,
  PI_PERF_LD_STALL = PULP_COUNT_LOAD_STALLS,
  PI_PERF_JR_STALL = PULP_COUNT_JUMP_STALLS,
  PI_PERF_IMISS = PULP_COUNT_FETCH_STALLS,
  PI_PERF_LD = PULP_COUNT_LOADS,
  PI_PERF_ST = PULP_COUNT_STORES,
  PI_PERF_JUMP = PULP_COUNT_JUMPS,
  PI_PERF_BRANCH = PULP_COUNT_BRANCHES,
  PI_PERF_BTAKEN = PULP_COUNT_TAKEN_BRANCHES,
  PI_PERF_LD_EXT = PULP_COUNT_L2_LOADS,
  PI_PERF_ST_EXT = PULP_COUNT_L2_STORES,
  PI_PERF_TCDM_CONT = PULP_COUNT_BANK_CONFLICTS,
  PI_PERF_CYCLES = PULP_COUNT_CYCLES,
} pi_perf_event_e;

#define __PI_COUNTING(command) __asm__ volatile("csrwi %0, %1" ::"i"(PULP_CSR_COUNTING), "i"(command) : "memory")

__PI_INLINE void pi_perf_stop(void) { __PI_COUNTING(0); }
__PI_INLINE void pi_perf_start(void) { __PI_COUNTING(1); }
__PI_INLINE void pi_perf_reset(void) { __PI_COUNTING(2); }

/* Every event is counted, whatever the mask. */
__PI_INLINE void pi_perf_conf(unsigned events) { (void)events; }

/* A CSR's number is part of the instruction. */
#define __PI_COUNTER_CASE(event)                                                             \
  case event:                                                                                \
    __asm__ volatile("csrr %0, %1" : "=r"(count) : "i"(PULP_CSR_COUNTER(event)) : "memory"); \
    break

__PI_INLINE unsigned pi_perf_read(int event) {
  unsigned count = 0;
  switch (event) {
    __PI_COUNTER_CASE(PI_PERF_ACTIVE_CYCLES);
    __PI_COUNTER_CASE(PI_PERF_INSTR);
    __PI_COUNTER_CASE(PI_PERF_LD_STALL);
    __PI_COUNTER_CASE(PI_PERF_JR_STALL);
    __PI_COUNTER_CASE(PI_PERF_IMISS);
    __PI_COUNTER_CASE(PI_PERF_LD);
    __PI_COUNTER_CASE(PI_PERF_ST);
    __PI_COUNTER_CASE(PI_PERF_JUMP);
    __PI_COUNTER_CASE(PI_PERF_BRANCH);
    __PI_COUNTER_CASE(PI_PERF_BTAKEN);
    __PI_COUNTER_CASE(PI_PERF_LD_EXT);
    __PI_COUNTER_CASE(PI_PERF_ST_EXT);
    __PI_COUNTER_CASE(PI_PERF_TCDM_CONT);
    __PI_COUNTER_CASE(PI_PERF_CYCLES);
  }
  return count;
}
