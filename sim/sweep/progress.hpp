#pragma once

#include <chrono>
#include <string>

#include "models/base/integers.hpp"

namespace tilebench {

/// A count and the time left, on stderr: one line that updates on a terminal, and otherwise a line now and then.
class Progress {
 public:
  /// `reused` of the `total` points were on disk already.
  Progress(std::string verb, Index total, Index reused);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(Index remaining);

 private:
  using WallClock = std::chrono::steady_clock;

  std::string verb_;
  Index total_;
  Index reused_;
  bool is_terminal_;
  bool line_is_open_ = false;
  bool finished_ = false;
  WallClock::time_point started_ = WallClock::now();
  WallClock::time_point shown_ = started_;
};

}  // namespace tilebench
