tilebench_library(DEPENDS models_base)
file(GLOB rtl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/*)
tilebench_embed(models_verilator get_embedded_rtl BASE ${PROJECT_SOURCE_DIR}/rtl FILES ${rtl})
tilebench_embed(models_verilator get_embedded_bridge BASE ${CMAKE_CURRENT_SOURCE_DIR}/bridge
                FILES bridge/bridge.hpp bridge/bridge.cc bridge/runtime.cc)
