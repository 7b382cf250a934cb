tilebench_library(DEPENDS models_base PRIVATE PkgConfig::Highway)
