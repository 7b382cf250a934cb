tilebench_library(DEPENDS Threads::Threads SOURCES ${PROJECT_SOURCE_DIR}/cmake/format_instantiation.cpp)
