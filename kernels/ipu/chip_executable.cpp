#include "kernels/ipu/chip_executable.hpp"

#include <cstring>

#include "models/ipu/card.hpp"
#include "models/ipu/counters.hpp"
#include "models/platform/platform.hpp"

namespace tilebench::ipu {

void ChipExecutable::add_chip(Platform& platform) const { platform.add_chip<Card>(config); }

Timing ChipExecutable::run(Platform& platform, int chip_index, Tensors& tensors,
                           const ExecutionOptions& options) const {
  Card& card = platform.get_chip<Card>(chip_index);
  card.host.on_write = [&](std::span<const std::byte> bytes) {
    std::uint32_t id = 0;
    std::memcpy(&id, bytes.data(), sizeof id);
    host_copies.at(id)(card.chip, tensors);
  };
  card.chip.load(program, {rounding, options.seed, options.threads, options.trace});
  card.chip.start();
  platform.run();
  card.host.on_write = nullptr;
  Timing timing = compute_timing(config, program.data_bytes, card.chip.result());
  timing.counters.insert_range(counters);
  return timing;
}

Timing compute_timing(const Config& config, const std::vector<Index>& data_bytes, const ExecutionProfile& profile) {
  Timing timing{.cycles = profile.cycles, .capacity_bytes = config.memory_bytes, .unit_busy_cycles = profile.tile_busy};
  for (const Index bytes : data_bytes) timing.unit_bytes.push_back(bytes + config.reserved_bytes);
  timing.peak_bytes = *std::ranges::max_element(timing.unit_bytes);

  Cycles reached = 0;
  Index syncs = 0;
  Index bytes_sent = 0;
  for (const StepRecord& step : profile.steps) {
    if (step.busy == 0) continue;
    timing.breakdown[step.label.cause] += static_cast<double>(step.busy) / config.tiles;
    syncs += step.syncs ? 1 : 0;
    bytes_sent += step.bytes_sent;
    if (step.end <= reached) continue;
    if (step.label.lays_out_weights) timing.weight_layout_cycles += step.end - reached;
    if (step.syncs && config.sync_cycles > 0) {
      timing.phases.push_back({step.label.pass, "sync", reached, reached + config.sync_cycles});
      reached += config.sync_cycles;
    }
    timing.phases.push_back({step.label.pass, step.label.cause, reached, step.end});
    reached = step.end;
  }
  timing.breakdown["sync"] = static_cast<double>(syncs * config.sync_cycles);
  auto idle = static_cast<double>(profile.cycles);
  for (const auto& [cause, cycles] : timing.breakdown) idle -= cycles;
  timing.breakdown["idle"] = std::max(idle, 0.0);
  set_counter(timing.counters, counter::exchange_bytes, bytes_sent);
  set_counter(timing.counters, counter::syncs, syncs);
  return timing;
}

}  // namespace tilebench::ipu
