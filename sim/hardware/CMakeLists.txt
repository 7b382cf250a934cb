tilebench_library(DEPENDS kernels_compiler PkgConfig::Toml)
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scenarios/hardware/*.toml)
tilebench_embed(sim_hardware get_preset_files FILES ${presets} BASE ${PROJECT_SOURCE_DIR}/scenarios/hardware)
