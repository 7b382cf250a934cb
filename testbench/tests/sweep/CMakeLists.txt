tilebench_tests(DEPENDS sim_api)
add_dependencies(test_sweep tilebench)
