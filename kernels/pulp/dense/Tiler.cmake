# Programs for the cores that are built on the tiler.
include_guard()
include(${PROJECT_SOURCE_DIR}/kernels/pulp/runtime/Device.cmake)

set(TILEBENCH_TILER_OBJECTS ${PROJECT_BINARY_DIR}/tiler_objects CACHE INTERNAL "")
set(TILEBENCH_TILER_FLAGS -DMARK_ACTIVITIES -I${CMAKE_CURRENT_LIST_DIR}/device CACHE INTERNAL "")

# tilebench_tiler_images(target function SOURCE x.c VARIANTS type-partials...)
# Embeds, as tilebench_embed does, a program for each variant (such as fp16-fp32 or int8-int32) and register file.
# Each has the tiler, the built-in kernels and SOURCE, which defines compute_tile. load_tiler_image() picks one.
function(tilebench_tiler_images target function)
  cmake_parse_arguments(arg "" "SOURCE" "VARIANTS" ${ARGN})
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${function})
  file(MAKE_DIRECTORY ${directory})
  set(f_option FLOAT_REGISTERS)
  foreach(file zfinx f)
    set(own ${directory}/${file}.o)
    tilebench_device_object(OUTPUT ${own} SOURCE ${arg_SOURCE} ${${file}_option} FLAGS ${TILEBENCH_TILER_FLAGS})
    foreach(variant IN LISTS arg_VARIANTS)
      if(variant STREQUAL int8-int32 AND file STREQUAL f)
        continue()
      endif()
      # The stacks of neighbouring cores start four banks apart.
      tilebench_device_program(
        OUTPUT ${directory}/${variant}-${file}.elf ${${file}_option} STACK_BYTES 784 FLAGS --discard-all
        OBJECTS ${TILEBENCH_TILER_OBJECTS}/tiler-${file}.o ${own} ${TILEBENCH_TILER_OBJECTS}/${variant}-${file}.o)
      list(APPEND images ${directory}/${variant}-${file}.elf)
    endforeach()
  endforeach()
  tilebench_embed(${target} ${function} FILES ${images} BASE ${directory})
  add_dependencies(${target} tiler_objects)
endfunction()
