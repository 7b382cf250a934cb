tilebench_benchmark(networks DEPENDS sim_api sim_import onnx_proto PkgConfig::Protobuf)
target_sources(bench_networks PRIVATE ../../tests/networks/model_builder.cpp)
target_include_directories(bench_networks PRIVATE ../../tests/networks)
target_compile_definitions(bench_networks PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
