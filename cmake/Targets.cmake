# One target a directory. A directory's CMakeLists.txt is usually one call of a function below.

# Results must not depend on whether the host can fuse a multiply and an add.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
# GCC raises these after inlining, on sound uses of std::vector and std::string. The sanitizers check both for real.
add_compile_options(-Wno-array-bounds -Wno-free-nonheap-object)

# Parsing the standard headers takes seconds in every library, so they are precompiled. scripts/lint disables this.
file(CONFIGURE OUTPUT standard_headers.cpp CONTENT "")
add_library(standard_headers OBJECT ${PROJECT_BINARY_DIR}/standard_headers.cpp)
target_precompile_headers(standard_headers PRIVATE ${CMAKE_CURRENT_LIST_DIR}/standard_headers.hpp)

function(tilebench_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH directory)
    add_subdirectory(${directory})
  endforeach()
endfunction()

# tilebench_library([DEPENDS target...] [PRIVATE target...] [SOURCES extra...] [SUBDIRECTORIES name...])
# The *.cpp files of each of SUBDIRECTORIES form a translation unit of their own; all other sources form one.
# Makes the directory models/ipu into the library models_ipu, from its *.cpp files. Its include path holds only a
# link to the directory itself, so a header of a directory that it does not depend on is not found.
function(tilebench_library)
  cmake_parse_arguments(arg "" "" "DEPENDS;PRIVATE;SOURCES;SUBDIRECTORIES" ${ARGN})
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE directory)
  string(REPLACE "/" "_" name ${directory})
  cmake_path(GET directory PARENT_PATH layer)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/${layer})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${directory} SYMBOLIC)

  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  set_source_files_properties(${sources} ${arg_SOURCES} PROPERTIES UNITY_GROUP main)
  foreach(subdirectory IN LISTS arg_SUBDIRECTORIES)
    file(GLOB group CONFIGURE_DEPENDS ${subdirectory}/*.cpp)
    set_source_files_properties(${group} PROPERTIES UNITY_GROUP ${subdirectory})
    list(APPEND sources ${group})
  endforeach()
  foreach(source IN LISTS sources)
    # A source that Highway compiles once for each instruction set includes itself, so it must stand alone.
    file(STRINGS ${source} dispatches REGEX "hwy/foreach_target.h")
    if(dispatches)
      set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
  add_library(${name} STATIC ${sources} ${arg_SOURCES})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${root}>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tilebench>)
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_compile_features(${name} PUBLIC cxx_std_23)
  target_link_libraries(${name} PUBLIC ${arg_DEPENDS} PRIVATE ${arg_PRIVATE})
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name} REUSE_FROM standard_headers)
  endif()
  set_property(GLOBAL APPEND PROPERTY TILEBENCH_LIBRARIES ${name})
endfunction()

# tilebench_embed(target function FILES file... [BASE dir])
# Defines `std::span<const tilebench::EmbeddedFile> tilebench::FUNCTION()`; names are relative to BASE.
function(tilebench_embed target function)
  cmake_parse_arguments(arg "" "BASE" "FILES" ${ARGN})
  if(NOT arg_BASE)
    set(arg_BASE ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  list(TRANSFORM arg_FILES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  set(count 0)
  foreach(path IN LISTS arg_FILES)
    math(EXPR count "${count} + 1")
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${arg_BASE} OUTPUT_VARIABLE name)
    string(APPEND arrays "static const unsigned char file_${count}[] = {\n#embed \"${path}\"\n};\n")
    string(APPEND rows "{\"${name}\", {reinterpret_cast<const char*>(file_${count}), sizeof file_${count}}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "models/base/embedded.hpp"
@arrays@
namespace tilebench {
std::span<const EmbeddedFile> @function@() {
  static const EmbeddedFile files[] = {@rows@};
  return files;
}
}
]])
  target_sources(${target} PRIVATE ${output})
  # C++23 lacks #embed, which compilers take from C23 and warn of.
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS "${arg_FILES}"
                                                   COMPILE_OPTIONS -w)
endfunction()

# tilebench_tests(DEPENDS target... [SLOW])
# Makes the directory testbench/tests/NAME into the Catch2 program test_NAME. SLOW keeps it out of sanitizer runs.
function(tilebench_tests)
  cmake_parse_arguments(arg "SLOW" "" "DEPENDS" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} EXCLUDE_FROM_ALL ${sources})
  # Catch2's macros are slow to optimise, and the work happens in the libraries.
  target_compile_options(test_${name} PRIVATE -O0 -Wno-conversion)
  target_link_libraries(test_${name} PRIVATE test_support ${arg_DEPENDS})
  add_dependencies(tests test_${name})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 900)
  if(arg_SLOW)
    set_tests_properties(${name} PROPERTIES LABELS slow)
  else()
    add_dependencies(quick_tests test_${name})
  endif()
endfunction()

# tilebench_benchmark(name DEPENDS target...) makes NAME.cpp into the program bench_NAME.
function(tilebench_benchmark name)
  cmake_parse_arguments(arg "" "" "DEPENDS" ${ARGN})
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE ${arg_DEPENDS})
  add_dependencies(benchmarks bench_${name})
endfunction()

enable_testing()
add_custom_target(tests)
add_custom_target(quick_tests)
add_custom_target(benchmarks)
