#include "models/base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace tilebench {

int count_host_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void parallel_for(Index count, int threads, const std::function<void(Index)>& body) {
  std::atomic<Index> next = 0;
  std::mutex failure_lock;
  std::exception_ptr failure;
  Index failed_at = count;
  const auto work = [&] {
    for (Index index = next++; index < count; index = next++) {
      try {
        body(index);
      } catch (...) {
        const std::scoped_lock hold(failure_lock);
        if (index < failed_at) std::tie(failed_at, failure) = std::pair(index, std::current_exception());
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (Index helper = 1; helper < std::min<Index>(threads, count); ++helper) helpers.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tilebench
