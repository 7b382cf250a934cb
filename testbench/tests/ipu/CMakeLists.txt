add_executable(example_mapping EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/mapping/main.cpp)
target_link_libraries(example_mapping PRIVATE kernels_ipu sim_hardware testbench_check)

tilebench_tests(DEPENDS sim_scenario kernels_ipu sim_hardware testbench_check PkgConfig::Highway)
target_include_directories(test_ipu PRIVATE ${PROJECT_SOURCE_DIR}/testbench/benchmarks/ipu)
add_dependencies(test_ipu example_mapping)
