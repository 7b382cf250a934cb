tilebench_tests(DEPENDS testbench_rtl nlohmann_json::nlohmann_json)
add_dependencies(test_engine tilebench)
set_source_files_properties(rtl_test.cpp command_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            TILEBENCH_RTL=$<BOOL:${TILEBENCH_RTL}>)
