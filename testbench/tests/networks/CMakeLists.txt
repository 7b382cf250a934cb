tilebench_tests(DEPENDS sim_api sim_import testbench_check onnx_proto PkgConfig::Protobuf)
target_compile_definitions(test_networks PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
add_dependencies(test_networks tilebench)
