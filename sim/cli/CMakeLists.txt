tilebench_library(DEPENDS sim_api PRIVATE Boost::program_options nlohmann_json::nlohmann_json SUBDIRECTORIES commands)

add_executable(tilebench main/main.cpp)
target_link_libraries(tilebench PRIVATE sim_cli)
