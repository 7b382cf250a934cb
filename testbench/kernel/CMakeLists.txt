tilebench_library(DEPENDS kernels_pulp_custom)
tilebench_embed(testbench_kernel get_kernel_harness FILES device/harness.c BASE ${CMAKE_CURRENT_SOURCE_DIR}/device)
