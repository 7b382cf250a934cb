#pragma once

#include <systemc>

#include "models/base/integers.hpp"

namespace tilebench {

/// Converts between cycles and SystemC time. The period is not rounded to the kernel's time resolution, so a
/// conversion is off by less than one resolution unit at any cycle count.
class Clock {
 public:
  /// Reads the time resolution of the current kernel, which can no longer be changed afterwards.
  explicit Clock(double frequency_mhz)
      : period_(static_cast<double>(sc_core::sc_time(1, sc_core::SC_SEC).value()) / 1e6 / frequency_mhz) {}

  /// Rounds down to the time resolution.
  sc_core::sc_time to_time(Cycles cycles) const { return sc_core::sc_time::from_value(to_ticks(cycles)); }

  /// The smallest cycle count whose to_time is at least `time`.
  Cycles to_cycles(const sc_core::sc_time& time) const {
    auto cycles = static_cast<Cycles>(static_cast<double>(time.value()) / period_);
    while (to_ticks(cycles) < time.value()) ++cycles;
    return cycles;
  }

  /// The delay from the kernel's current time until `cycles` after `origin`; zero if that time has passed.
  sc_core::sc_time compute_delay(const sc_core::sc_time& origin, Cycles cycles) const {
    const sc_core::sc_time& now = sc_core::sc_time_stamp();
    return std::max(origin + to_time(cycles), now) - now;
  }

 private:
  sc_dt::uint64 to_ticks(Cycles cycles) const {
    return static_cast<sc_dt::uint64>(static_cast<double>(cycles) * period_);
  }

  double period_;  ///< In units of the time resolution.
};

}  // namespace tilebench
