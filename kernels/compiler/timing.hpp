// The timing of one plan, as measured by a simulation or predicted by a cost model.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "models/base/counters.hpp"
#include "models/base/integers.hpp"

namespace tilebench {

/// Reported for sparse layers by every backend.
namespace sparse_counter {
inline constexpr CounterInfo imbalance{"sparse.imbalance", "ratio", "Work of the busiest tile or core over the mean"};
inline constexpr CounterInfo spill_steps{"sparse.spill_steps", "steps", "Extra compute steps for spilled buckets"};
inline constexpr CounterInfo meta_info_bytes{"sparse.meta_info_bytes", "bytes", "Memory that encodes the pattern"};

inline constexpr std::array all{imbalance, spill_steps, meta_info_bytes};
}  // namespace sparse_counter

struct Phase {
  std::string pass;
  std::string cause;  ///< The dominant cause of the phase's cycles: a key of Timing::breakdown.
  Cycles begin = 0;
  Cycles end = 0;
};

struct Timing {
  Cycles cycles = 0;
  /// Mean cycles over tiles or cores, by cause, adding up to `cycles`. Shared names are compute, exchange, sync,
  /// idle, dma, reduce, relayout, gather (of a convolution's patches) and transpose.
  std::map<std::string, double> breakdown{};
  /// The part of `cycles` that lays out tensors marked is_weights, which a second inference would not repeat.
  Cycles weight_layout_cycles = 0;
  Index peak_bytes = 0;  ///< The peak memory use of the fullest tile's SRAM, or of L1.
  Index capacity_bytes = 0;
  CounterValues counters{};  ///< Values of the counters in Backend::counters and in sparse_counter.

  // Used by reports. An estimate may leave this and the following members empty.
  std::vector<Phase> phases{};
  std::vector<Cycles> unit_busy_cycles{};  ///< Indexed by tile or core.
  std::vector<Index> unit_bytes{};         ///< Memory use in bytes, indexed by tile.
  std::vector<Index> bank_conflicts{};     ///< Indexed by L1 bank.
};

}  // namespace tilebench
