include(${PROJECT_SOURCE_DIR}/kernels/pulp/dense/Tiler.cmake)
tilebench_library(DEPENDS kernels_pulp_dense models_engine)
tilebench_tiler_images(kernels_pulp_engine get_engine_images SOURCE device/driver.c VARIANTS fp16-fp32 int8-int32)
