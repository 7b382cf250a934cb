tilebench_library(DEPENDS kernels_compiler PRIVATE nlohmann_json::nlohmann_json SUBDIRECTORIES table trace)
set_source_files_properties(result.cpp PROPERTIES COMPILE_DEFINITIONS TILEBENCH_VERSION="${PROJECT_VERSION}")

find_file(CHART_JS NAMES chart.min.js PATHS /usr/share/javascript/chart.js NO_DEFAULT_PATH REQUIRED)
cmake_path(GET CHART_JS PARENT_PATH chart_directory)
tilebench_embed(sim_output get_chart_library FILES ${CHART_JS} BASE ${chart_directory})

file(GLOB page_files CONFIGURE_DEPENDS page/*)
tilebench_embed(sim_output get_page_files FILES ${page_files})
