// A plan is one implementation of a workload on one kind of chip. Planners create plans, and plans emit programs.
#pragma once

#include <filesystem>
#include <memory>

#include "kernels/compiler/executable.hpp"
#include "kernels/compiler/options.hpp"
#include "kernels/compiler/strategy.hpp"
#include "kernels/tensor/tile_mapping.hpp"
#include "models/base/hardware.hpp"

namespace tilebench {

/// The multiplications of one step that one tile or core performs, in the step's own m, k and n.
struct WorkRegion {
  /// An index into Workload::matmuls. In a sparse workload it indexes Workload::sparse_products, and m, k and n are
  /// the batch, the inputs and the outputs.
  int step = 0;
  int unit = 0;
  Interval group;
  Interval m;
  Interval k;
  Interval n;
};

/// A candidate that was not selected, for --explain.
struct Alternative {
  std::string plan;
  std::optional<Cycles> cycles;  ///< Unset if it is infeasible.
  std::string reason;
};

struct PlanSummary {
  std::string text;  ///< Passed as a strategy, it reproduces the plan.
  std::string unit;  ///< "tile" or "core"
  double peak_macs_per_cycle = 1;
  double peak_bytes_per_cycle = 1;  ///< The peak rate of the exchange of all tiles, or of the DMA.
  DType partials = DType::fp32;     ///< The narrowest type that holds a partial sum.
  bool saturates = false;  ///< fp16 follows the IPU's rules: overflow clamps, and an infinite operand gives NaN.
  bool stochastic_rounding = false;
  std::map<std::string, std::string> metadata{};  ///< Reported with the result, such as layout = native.
  std::vector<Alternative> alternatives{};        ///< Filled if CompileOptions::explain is set.
};

/// Where a tensor is stored before the plan reads it, or after the plan has written it.
struct TensorLayout {
  std::string memory;   ///< "sram", "l1" or "l2"
  TileMapping mapping;  ///< The mapping of the row-major elements. A shared memory counts as one tile.
};

struct MemoryRequirements {
  std::vector<TensorLayout> layouts;  ///< Indexed by TensorId.
  Index scratch_bytes = 0;            ///< The peak of the temporary buffers, on one tile or in L1.
};

/// Holds its own copy of the workload and the hardware parameters, and no simulation state.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual PlanSummary get_summary() const = 0;
  /// Evaluates the cost model, which computes no values and needs little host memory at any size.
  virtual Timing estimate() const = 0;
  virtual MemoryRequirements compute_memory_requirements() const = 0;
  /// Emits the plan into a new program. `fp8_scales` has Tensor::scale for each TensorId, or is empty if all are 0.
  virtual std::unique_ptr<Executable> build_executable(std::span<const int> fp8_scales) const = 0;
  /// Together the regions contain every multiplication exactly once.
  virtual std::vector<WorkRegion> compute_regions() const = 0;
  /// Writes the plan as an editable mapping file, if the backend has such a format.
  virtual void save(const std::filesystem::path& /*directory*/) const {}
};

/// Builds the executable of `plan`, and runs it on a new platform.
Timing run_plan(const Plan& plan, Tensors& tensors, const ExecutionOptions& options = {});

struct StrategyInfo {
  std::string name;  ///< A strategy that takes a file is named "mapping=FILE", and is not compared by default.
  std::string help;
};

struct PlanRequest {
  const Hardware& hardware;
  const Workload& workload;
  const Strategy& strategy;
  const CompileOptions& options;
  int threads = 1;
};

}  // namespace tilebench
