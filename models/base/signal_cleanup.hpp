// Removes temporary files and directories when a signal terminates the process, which runs no destructors.
#pragma once

#include <filesystem>

namespace tilebench {

/// Handles SIGINT, SIGTERM and SIGHUP, unless they are ignored. The process still terminates by that signal.
void install_cleanup_handler();

/// The handler removes `path` recursively, in the process that registered it. At most 64 paths are tracked at a time.
void register_temporary_path(const std::filesystem::path& path);
void unregister_temporary_path(const std::filesystem::path& path);

}  // namespace tilebench
