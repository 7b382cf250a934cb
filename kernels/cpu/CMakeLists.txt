# oneDNN's CMake package asks for OpenCL's headers, which the library does not need. gomp is the OpenMP that it uses.
tilebench_library(DEPENDS kernels_ir PRIVATE dnnl gomp)
