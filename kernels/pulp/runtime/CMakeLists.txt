include(Device.cmake)
tilebench_library(DEPENDS models_base models_pulp)
list(JOIN TILEBENCH_DEVICE_FLAGS " " flags)
set_source_files_properties(compile.cpp PROPERTIES COMPILE_DEFINITIONS
                            "DEVICE_FLAGS=\"${flags}\";DEVICE_EXTENSIONS=\"${TILEBENCH_DEVICE_EXTENSIONS}\"")

# The runtime is compiled now, as one object for each calling convention, so that users' programs need not wait for it.
file(MAKE_DIRECTORY ${TILEBENCH_DEVICE_RUNTIME})
set(ilp32f_option FLOAT_REGISTERS)
foreach(abi ilp32 ilp32f)
  set(objects)
  foreach(source start.S runtime.c memory.c conversions.c)
    tilebench_device_object(OUTPUT ${source}.${abi}.o SOURCE device/${source} ${${abi}_option})
    list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${source}.${abi}.o)
  endforeach()
  set(runtime ${TILEBENCH_DEVICE_RUNTIME}/${abi}.o)
  add_custom_command(OUTPUT ${runtime} COMMAND ${TILEBENCH_DEVICE_LINKER} -r ${objects} -o ${runtime} DEPENDS ${objects}
                     VERBATIM)
  list(APPEND runtimes ${runtime})
endforeach()
add_custom_target(device_runtime DEPENDS ${runtimes})
add_dependencies(kernels_pulp_runtime device_runtime)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS device/include/*.h)
file(GLOB hardware_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/pulp/device/*.h)
tilebench_embed(kernels_pulp_runtime get_runtime_objects FILES ${runtimes} BASE ${TILEBENCH_DEVICE_RUNTIME})
tilebench_embed(kernels_pulp_runtime get_runtime_texts FILES ${headers} device/link.ld BASE ${TILEBENCH_DEVICE_DIRECTORY})
tilebench_embed(kernels_pulp_runtime get_hardware_headers FILES ${hardware_headers} BASE ${PROJECT_SOURCE_DIR})
