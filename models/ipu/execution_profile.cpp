#include "models/ipu/execution_profile.hpp"

#include <format>

namespace tilebench::ipu {

ExecutionProfile::ExecutionProfile(int tile_count, TraceSink* trace, int traced_tile_count)
    : tile_busy(tile_count), tile_clocks_(tile_count), trace_(trace) {
  for (int tile = 0; trace != nullptr && tile < traced_tile_count; ++tile)
    tracks_.push_back(trace->track(std::format("tile {}", tile)));
}

void ExecutionProfile::record_local_step(const Label& label, std::span<const Cycles> tile_cycles) {
  StepRecord& step = steps.emplace_back(label);
  for (std::size_t tile = 0; tile < tile_cycles.size(); ++tile) {
    const Cycles duration = tile_cycles[tile];
    if (duration == 0) continue;
    const Cycles end = tile_clocks_[tile] += duration;
    step.busy += duration;
    step.end = std::max(step.end, end);
    tile_busy[tile] += duration;
    if (tile < tracks_.size()) trace_->span(tracks_[tile], label.cause, end - duration, end);
  }
  cycles = std::max(cycles, step.end);
}

void ExecutionProfile::record_exchange(const Label& label, Cycles sync_cycles, std::span<const Cycles> tile_cycles,
                                       Index bytes_sent) {
  std::ranges::fill(tile_clocks_, cycles + sync_cycles);
  record_local_step(label, tile_cycles);
  std::ranges::fill(tile_clocks_, cycles);
  steps.back().syncs = true;
  steps.back().bytes_sent = bytes_sent;
}

void ExecutionProfile::record_host_transfer(const Label& label, Cycles host_cycles) {
  std::ranges::fill(tile_clocks_, cycles);
  record_local_step(label, std::vector(tile_clocks_.size(), host_cycles));
}

}  // namespace tilebench::ipu
