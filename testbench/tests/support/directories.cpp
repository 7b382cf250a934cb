#include <filesystem>

namespace tilebench::test {

std::filesystem::path get_source_directory() { return TILEBENCH_SOURCE_DIRECTORY; }
std::filesystem::path get_build_directory() { return TILEBENCH_BUILD_DIRECTORY; }

}  // namespace tilebench::test
