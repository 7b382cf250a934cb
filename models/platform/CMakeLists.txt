tilebench_library(DEPENDS models_base PkgConfig::SystemC)
# The SystemC library needs an sc_main even in a program that never makes a Simulation.
target_link_options(models_platform INTERFACE LINKER:--undefined=sc_main)
