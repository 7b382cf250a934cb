tilebench_library(DEPENDS kernels_compiler sim_import PRIVATE sim_hardware sim_sparse_files SUBDIRECTORIES ops)
file(GLOB scenarios CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scenarios/*.toml)
tilebench_embed(sim_scenario get_scenario_files FILES ${scenarios} BASE ${PROJECT_SOURCE_DIR}/scenarios)
