tilebench_tests(DEPENDS models_numerics PkgConfig::Highway)
