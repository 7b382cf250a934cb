// Compiling C for the cluster at run time, with clang and lld, against the PMSIS runtime in device/.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/base/embedded.hpp"
#include "models/pulp/config.hpp"

namespace tilebench::pulp {

/// Replaces the directory of the runtime and of CompileRequest::texts in messages and line tables.
inline constexpr std::string_view builtin_directory = "<tilebench>";

/// The stack of each core that runs a user's matmul.
inline constexpr Index kernel_stack_bytes = 2064;

struct CompileRequest {
  std::vector<std::filesystem::path> files;  ///< The user's .c, .S and .s files.
  std::vector<EmbeddedFile> texts{};         ///< More sources, objects (.o), and headers for the include path.
  std::vector<std::string> flags{};          ///< For the compiler, after ours. NUM_CORES is defined unless they do it.
  Index stack_bytes = 0;                     ///< For each core, a multiple of 16; 0 leaves the linker script's.
};

bool is_source(const std::filesystem::path& path);

/// Returns the bytes of an ELF file with line tables. The program starts at `void cluster_main(void)` on every core if
/// it defines that, and otherwise at main on core 0. An InputError holds the compiler's or linker's messages.
std::string compile_program(const CompileRequest& request, const ClusterConfig& cluster,
                            std::string* warnings = nullptr);

}  // namespace tilebench::pulp
