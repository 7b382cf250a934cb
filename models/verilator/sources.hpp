// The SystemVerilog of an engine: the built-in files, or those in a user's directory.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tilebench::engine {

inline constexpr std::string_view top_module = "mm_engine";

struct RtlSources {
  std::string directory;                     ///< Used in error messages.
  std::map<std::string, std::string> files;  ///< Text by relative path.
};

RtlSources get_built_in_rtl();
/// Every .sv, .v, .svh, .vh and .vlt file in the directory and below it, less hidden ones.
RtlSources read_rtl(const std::filesystem::path& directory);

/// The files to name to a compiler: no headers, and each package before its users.
std::vector<std::string> list_compile_order(const RtlSources& sources);

}  // namespace tilebench::engine
