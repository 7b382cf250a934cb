#pragma once

#include <functional>

#include "kernels/compiler/executable.hpp"
#include "models/ipu/execution_profile.hpp"

namespace tilebench::ipu {

class Chip;

/// Copies tensors to or from a chip's SRAM, at a HostTransfer step.
using HostCopy = std::function<void(const Chip&, Tensors&)>;

struct ChipExecutable final : Executable {
  Config config;
  Program program;
  RoundingMode rounding;
  std::vector<HostCopy> host_copies;  ///< Indexed by HostTransfer::id.
  CounterValues counters;             ///< The counters that do not depend on the run.

  void add_chip(Platform& platform) const override;
  Timing run(Platform& platform, int chip_index, Tensors& tensors, const ExecutionOptions& options) const override;
};

/// `data_bytes` is the peak of allocated bytes on each tile.
Timing compute_timing(const Config& config, const std::vector<Index>& data_bytes, const ExecutionProfile& profile);

}  // namespace tilebench::ipu
