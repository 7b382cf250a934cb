cmake_minimum_required(VERSION 4.4)
project(platform LANGUAGES CXX)

find_package(tilebench REQUIRED)
add_executable(platform main.cpp)
target_link_libraries(platform PRIVATE tilebench::models_pulp)
