#include "models/base/signal_cleanup.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>

namespace tilebench {
namespace {

/// Lock-free, because a signal handler reads it.
struct CleanupSlot {
  static constexpr pid_t vacant = 0;
  static constexpr pid_t reserved = -1;

  std::atomic<pid_t> owner = vacant;
  std::array<char, PATH_MAX> path{};
};

std::array<CleanupSlot, 64> cleanup_slots;

void remove_paths_and_terminate(int signal_number) {
  for (const CleanupSlot& slot : cleanup_slots) {
    if (slot.owner != getpid() || unlink(slot.path.data()) == 0) continue;
    // No async-signal-safe function removes a directory tree.
    const pid_t child = _Fork();
    if (child == 0) {
      execl("/bin/rm", "rm", "-rf", "--", slot.path.data(), nullptr);
      _exit(1);
    }
    if (child > 0) waitpid(child, nullptr, 0);
  }
  raise(signal_number);
}

}  // namespace

void install_cleanup_handler() {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal_number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = remove_paths_and_terminate;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal_number, &action, nullptr);
  }
}

void register_temporary_path(const std::filesystem::path& path) {
  if (path.native().size() >= PATH_MAX) return;
  for (CleanupSlot& slot : cleanup_slots) {
    if (pid_t expected = CleanupSlot::vacant; !slot.owner.compare_exchange_strong(expected, CleanupSlot::reserved))
      continue;
    slot.path[path.native().copy(slot.path.data(), PATH_MAX - 1)] = '\0';
    slot.owner = getpid();
    return;
  }
}

void unregister_temporary_path(const std::filesystem::path& path) {
  const pid_t process = getpid();
  for (CleanupSlot& slot : cleanup_slots) {
    if (slot.owner == process && path.native() == slot.path.data()) slot.owner = CleanupSlot::vacant;
  }
}

}  // namespace tilebench
