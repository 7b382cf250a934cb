# Sets public_headers to the headers that users may include, and all project headers that those include.
set(pending
    kernels/compiler/compile.hpp
    kernels/ipu/dense_planner.hpp
    kernels/ipu/mapping.hpp
    kernels/ipu_sparse/dynamic_fc.hpp
    kernels/ir/graph.hpp
    kernels/tensor/regions.hpp
    kernels/tensor/tile_mapping.hpp
    models/base/files.hpp
    models/engine/registers.h
    models/ipu/card.hpp
    models/platform/platform.hpp
    models/pulp/accelerator.hpp
    models/pulp/cluster.hpp
    models/pulp/device/instructions.h
    models/pulp/device/memory_map.h
    models/pulp/elf.hpp
    models/pulp/machine.hpp
    models/pulp/observer.hpp
    sim/api/evaluate.hpp
    sim/api/registry.hpp
    sim/hardware/hardware_file.hpp
    sim/sparse_files/sparse_file.hpp
    testbench/check/check.hpp)

set(public_headers)
while(pending)
  list(POP_FRONT pending header)
  if(header IN_LIST public_headers)
    continue()
  endif()
  list(APPEND public_headers ${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(STRINGS ${PROJECT_SOURCE_DIR}/${header} includes REGEX "^#include \"(models|kernels|testbench|sim)/")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${includes})
endwhile()
