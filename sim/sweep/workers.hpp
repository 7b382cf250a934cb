// Runs numbered work items in forked processes, so that a crash or a hang affects only one item.
#pragma once

#include <functional>
#include <string>

#include "models/base/integers.hpp"

namespace tilebench {

struct WorkerPool {
  int workers = 1;
  double timeout_seconds = 0;  ///< The timeout of one work item.
  /// Called in a worker. An InputError ends all work, and is thrown again by run().
  std::function<void(Index item)> work;
  /// Called in this process, for an item whose worker died or ran out of time.
  std::function<void(Index item, const std::string& reason)> lost;
  /// Called in this process, several times a second.
  std::function<void(Index finished)> progress;

  /// Runs items 0 to count - 1. Workers fetch items themselves, and terminate with this process.
  void run(Index count) const;
};

}  // namespace tilebench
