tilebench_tests(DEPENDS models_base)
