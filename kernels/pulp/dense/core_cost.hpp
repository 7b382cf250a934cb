// The cost model of code that several cores execute concurrently.
#pragma once

#include "kernels/pulp/dense/split.hpp"
#include "kernels/pulp/dense/step_layout.hpp"

namespace tilebench::pulp {

/// The work of one core.
struct CoreWork {
  double cycles = 0;  ///< Cycles without contention for shared resources.
  double accesses = 0;
  double float_ops = 0;
  double setup = 0;  ///< The part of `cycles` that all cores spend outside loops at the same time.

  CoreWork operator+(const CoreWork& other) const {
    return {cycles + other.cycles, accesses + other.accesses, float_ops + other.float_ops, setup + other.setup};
  }
  CoreWork operator*(double times) const {
    return {cycles * times, accesses * times, float_ops * times, setup * times};
  }
  CoreWork& operator+=(const CoreWork& other) { return *this = *this + other; }
};

/// The cost of code that runs once per tile, and is evicted from the private instruction cache between tiles.
CoreWork estimate_straight_code(const ClusterConfig& cluster, double cycles);

/// A core's stall cycles for code that misses its private instruction cache, and for code that is only in L2.
double estimate_refill_cycles(const ClusterConfig& cluster, double code_bytes);
double estimate_cold_miss_cycles(const ClusterConfig& cluster, double code_bytes);

/// The cycles of the busiest core, including bank and FPU contention, when the cluster executes `cores` times its work.
/// The cycles are attributed to `activity`.
TileCost estimate_shared_cost(const ClusterConfig& cluster, const CoreWork& busiest, double cores, int activity);

/// The total work of all cores divided by that of the busiest, assuming work proportional to the element count along
/// these axes.
double count_busy_cores(const Extents& extent, const Extents& largest, unsigned axes);

}  // namespace tilebench::pulp
