cmake_minimum_required(VERSION 4.4)
project(tilebench VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Compare partitioning strategies on simulated IPU and PULP hardware")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "tilebench needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

option(TILEBENCH_RTL "Build the Verilated matmul engine" ON)
option(TILEBENCH_TESTS "Configure the tests and benchmarks, which need Catch2 and RapidCheck" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

foreach(layer models kernels testbench sim)
  tilebench_add_subdirectories(${layer})
endforeach()

include(cmake/Install.cmake)
