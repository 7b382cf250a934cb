tilebench_benchmark(pulp DEPENDS models_pulp)
target_compile_definitions(bench_pulp PRIVATE "TILEBENCH_SOURCE_DIRECTORY=\"${PROJECT_SOURCE_DIR}\"")
