file(GLOB parts CONFIGURE_DEPENDS blocks/*.cpp core/*.cpp isa/*.cpp)
tilebench_library(DEPENDS models_base models_platform PRIVATE models_numerics SOURCES ${parts})
