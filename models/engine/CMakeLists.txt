tilebench_library(DEPENDS models_base models_pulp models_verilator PRIVATE models_numerics ${CMAKE_DL_LIBS})
set_source_files_properties(rtl_engine.cpp PROPERTIES COMPILE_DEFINITIONS TILEBENCH_RTL=$<BOOL:${TILEBENCH_RTL}>)

if(TILEBENCH_RTL)
  find_program(VERILATOR verilator)
  if(NOT VERILATOR)
    message(FATAL_ERROR "Verilator is not installed. Install it, or configure with -DTILEBENCH_RTL=OFF.")
  endif()

  # The default geometry goes the way of users' RTL, but at build time, and the shared object is embedded.
  add_executable(prebuild_engine prebuild/main.cpp)
  set_target_properties(prebuild_engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(prebuild_engine PRIVATE models_verilator)
  target_include_directories(prebuild_engine PRIVATE ${PROJECT_SOURCE_DIR})
  file(GLOB inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/* ../verilator/bridge/* ../verilator/*.cpp)
  list(JOIN CMAKE_CXX_COMPILER_LAUNCHER " " launcher)
  add_custom_command(
    OUTPUT engine.so
    COMMAND ${CMAKE_COMMAND} -E env "CXX=${launcher} ${CMAKE_CXX_COMPILER}" $<TARGET_FILE:prebuild_engine> engine.so
    DEPENDS ${inputs} job.hpp
    COMMENT "Verilating the matmul engine"
    VERBATIM)
  tilebench_embed(models_engine get_embedded_engine BASE ${CMAKE_CURRENT_BINARY_DIR}
                  FILES ${CMAKE_CURRENT_BINARY_DIR}/engine.so)
endif()
