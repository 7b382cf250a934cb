tilebench_tests(DEPENDS sim_api kernels_ipu)
