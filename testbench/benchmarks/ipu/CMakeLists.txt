tilebench_benchmark(ipu_accuracy DEPENDS kernels_ipu sim_hardware)
target_compile_definitions(bench_ipu_accuracy PRIVATE REFERENCE_FILE="${CMAKE_CURRENT_SOURCE_DIR}/reference.csv")
tilebench_benchmark(ipu_speed DEPENDS kernels_ipu sim_hardware testbench_check dnnl)
