tilebench_tests(SLOW)
add_dependencies(test_manual tilebench)
target_compile_definitions(test_manual PRIVATE TILEBENCH_RTL=$<BOOL:${TILEBENCH_RTL}>)
