// The timeline of a program. The simulator and the estimator record their steps through the same functions.
#pragma once

#include <algorithm>
#include <span>

#include "models/base/trace.hpp"
#include "models/ipu/program.hpp"

namespace tilebench::ipu {

struct StepRecord {
  Label label;
  bool syncs = false;
  Index bytes_sent = 0;
  Cycles busy = 0;  ///< Summed over tiles.
  Cycles end = 0;   ///< The cycle in which its last tile finishes; 0 if it took no time.
};

class ExecutionProfile {
 public:
  std::vector<StepRecord> steps;  ///< One for each recorded step.
  std::vector<Cycles> tile_busy;
  Cycles cycles = 0;

  /// If `trace` is not null, it gets a track for each of the first `traced_tile_count` tiles.
  explicit ExecutionProfile(int tile_count = 0, TraceSink* trace = nullptr, int traced_tile_count = 0);

  /// Each tile starts as soon as it has finished its previous step, and takes its entry of `tile_cycles`.
  void record_local_step(const Label& label, std::span<const Cycles> tile_cycles);
  /// All tiles start together, `sync_cycles` after the last one has arrived, and resume together.
  void record_exchange(const Label& label, Cycles sync_cycles, std::span<const Cycles> tile_cycles, Index bytes_sent);
  /// All tiles wait for the last one, and then for `host_cycles`.
  void record_host_transfer(const Label& label, Cycles host_cycles);

 private:
  std::vector<Cycles> tile_clocks_;  ///< The cycle in which each tile can start its next step.
  TraceSink* trace_;
  std::vector<int> tracks_;
};

}  // namespace tilebench::ipu
