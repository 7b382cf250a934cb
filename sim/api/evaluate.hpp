// Plan, simulate and check one layer under one strategy.
#pragma once

#include "kernels/compiler/compile.hpp"
#include "sim/api/registry.hpp"
#include "sim/output/result.hpp"
#include "sim/scenario/layer.hpp"

namespace tilebench {

struct EvaluationRequest {
  const MachineSpec& machine;
  const Layer& layer;
  std::string strategy = "auto";
  /// Values for the layer's inputs, besides its own, already through convert_input. With any, both checks run.
  const NamedTensors* inputs = nullptr;
  bool rounding = false;  ///< Runs the rounding check even without inputs.
  bool exact = true;      ///< Off only for a layer equal to one that has just passed.
  bool detail = false;    ///< Keeps the data that a report needs.
  int threads = 1;
  TraceSink* trace = nullptr;
  PlanCache* cache = nullptr;
};

struct Evaluation {
  Result result;
  std::shared_ptr<const Plan> plan;
  NamedTensors outputs;      ///< The outputs of the run on the given inputs, or on stimulus if none are given.
  NamedTensors overwritten;  ///< The initial values of that run's tensors that are both read and written.
};

/// An infeasible plan or a failed program is reported in the result's status. Only invalid input throws.
Evaluation evaluate(const EvaluationRequest& job);

/// The strategies that `compare` runs by default.
std::vector<std::string> list_default_strategies(const MachineSpec& machine, const Layer& layer);

}  // namespace tilebench
