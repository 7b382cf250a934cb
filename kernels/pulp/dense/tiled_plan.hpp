// A plan whose steps the tiler runs, whatever computes their tiles.
#pragma once

#include "kernels/pulp/dense/cluster_program.hpp"
#include "kernels/pulp/dense/step_layout.hpp"
#include "models/base/embedded.hpp"

namespace tilebench::pulp {

class TiledPlan : public Plan {
 public:
  /// One step for each of list_products(workload).
  TiledPlan(Target target, Workload workload, std::vector<StepPlan> steps, PlanSummary summary);

  PlanSummary get_summary() const override { return summary_; }
  Timing estimate() const override;
  MemoryRequirements compute_memory_requirements() const override;
  std::unique_ptr<Executable> build_executable(std::span<const int> fp8_scales) const override;
  /// Appends the steps to `program`, whose image must be that of the target.
  void emit_program(ClusterProgram& program) const;
  std::vector<WorkRegion> compute_regions() const override;

  const Target& get_target() const { return target_; }
  const Workload& get_workload() const { return workload_; }
  const std::vector<StepPlan>& get_steps() const { return steps_; }

 private:
  Target target_;
  Workload workload_;
  std::vector<StepPlan> steps_;
  PlanSummary summary_;
};

/// The plan's text from the steps' keys, and the peaks of the cores.
PlanSummary summarize(const Target& target, std::span<const StepPlan> steps);

/// Simulates the steps on arbitrary memory contents, and returns their cycles.
Cycles measure_steps(const Target& target, std::span<const StepPlan> steps);

/// The step's simulated cycles. If its cores together would take more than `core_cycles`, its estimate scaled by how
/// its first few tiles simulate.
double measure_step_sample(const Target& target, const StepPlan& step, double core_cycles);

/// One of the images that tilebench_tiler_images embeds.
std::shared_ptr<const Image> load_tiler_image(std::span<const EmbeddedFile> images, const ClusterConfig& cluster,
                                              const Workload& workload);

}  // namespace tilebench::pulp
