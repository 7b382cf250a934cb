tilebench_tests(DEPENDS models_pulp models_numerics)

# Compiled here for the linter; scripts/test-install builds and runs it against an installed prefix.
add_library(example_platform OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/platform/main.cpp)
target_link_libraries(example_platform PRIVATE models_pulp)
