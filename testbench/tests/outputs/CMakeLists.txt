tilebench_tests(DEPENDS sim_output)
