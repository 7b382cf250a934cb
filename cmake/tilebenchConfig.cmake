# find_package(tilebench) gives one target for each directory, such as tilebench::models_pulp or tilebench::sim_api.
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Targets.cmake)
