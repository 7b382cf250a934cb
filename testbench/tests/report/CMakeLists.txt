tilebench_tests(DEPENDS sim_report SLOW)
