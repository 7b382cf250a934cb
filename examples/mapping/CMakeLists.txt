cmake_minimum_required(VERSION 4.4)
project(mapping LANGUAGES CXX)

find_package(tilebench REQUIRED)
add_executable(mapping main.cpp)
target_link_libraries(mapping PRIVATE tilebench::kernels_ipu tilebench::sim_hardware tilebench::testbench_check)
