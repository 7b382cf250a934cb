#pragma once

#include "kernels/compiler/timing.hpp"
#include "kernels/ops/workload.hpp"
#include "models/base/trace.hpp"

namespace tilebench {

class Platform;

struct ExecutionOptions {
  int threads = 1;
  std::uint64_t seed = 1;  ///< The seed of stochastic rounding.
  TraceSink* trace = nullptr;
};

/// A complete program for one chip, with the addresses of its tensors.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Adds a chip with the hardware parameters that the program was compiled for.
  virtual void add_chip(Platform& platform) const = 0;
  /// Loads the inputs into the chip's memory, runs the platform, and reads the outputs back.
  /// Throws SimulationFault if the program traps or hangs.
  virtual Timing run(Platform& platform, int chip_index, Tensors& tensors, const ExecutionOptions& options) const = 0;
};

/// Runs `executable` on a new platform with one chip.
Timing run_executable(const Executable& executable, Tensors& tensors, const ExecutionOptions& options = {});

}  // namespace tilebench
