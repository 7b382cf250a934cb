#pragma once

#include <functional>

#include "models/base/integers.hpp"

namespace tilebench {

/// The cores that this process may use.
int count_host_cores();

/// Calls body(0..count-1) on up to `threads` threads, and rethrows the exception of the lowest index.
/// The threads live for this call only (tens of microseconds), so the process stays safe to fork.
void parallel_for(Index count, int threads, const std::function<void(Index)>& body);

}  // namespace tilebench
