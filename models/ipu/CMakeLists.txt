tilebench_library(DEPENDS models_numerics models_platform PRIVATE PkgConfig::Highway)
