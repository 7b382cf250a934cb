#include "sim/sweep/progress.hpp"

#include <unistd.h>

#include <cmath>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

std::string format_duration(double seconds) {
  if (seconds < 100) return std::format("{} s", std::ceil(seconds));
  return seconds < 6000 ? std::format("{:.0f} min", seconds / 60) : std::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Progress::Progress(std::string verb, Index total, Index reused)
    : verb_(std::move(verb)), total_(total), reused_(reused), is_terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (line_is_open_) std::fputc('\n', stderr);
}

void Progress::show(Index remaining) {
  constexpr std::chrono::seconds between_lines{10};
  const WallClock::time_point now = WallClock::now();
  if (finished_ || (remaining > 0 && !is_terminal_ && now - shown_ < between_lines)) return;
  shown_ = now;
  finished_ = remaining == 0;

  std::string line =
      std::format("{} {} of {} points", verb_, format_thousands(total_ - remaining), format_thousands(total_));
  if (reused_ > 0) line += std::format(" ({} from an earlier run)", format_thousands(reused_));
  if (const Index done = total_ - reused_ - remaining; done > 0 && remaining > 0) {
    const double each = std::chrono::duration<double>(now - started_).count() / static_cast<double>(done);
    line += std::format(", about {} left", format_duration(each * static_cast<double>(remaining)));
  }
  line_is_open_ = is_terminal_;
  std::fputs((is_terminal_ ? "\r\x1b[K" + line : line + '\n').c_str(), stderr);
}

}  // namespace tilebench
