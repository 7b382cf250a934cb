// Selects the configuration of one sparse pass.
#pragma once

#include "kernels/compiler/autotuner.hpp"
#include "kernels/pulp/sparse/pass.hpp"

namespace tilebench::pulp::sparse {

/// The fields of a pass configuration that a strategy fixes.
struct PassConstraints {
  std::optional<LineDistribution> cut{};
  std::optional<Index> batch_parts{};
  std::optional<Index> batch_tile{};
  std::optional<Index> bands{};
  std::optional<bool> overlapped{};
};

PassConstraints read_pass_config(const Settings& keys, const PlanningContext& context, const SparseProduct& product);
std::string format_pass_config(const CsrConfig& pass_config);

/// The objective to minimize: cycles, or the bytes of indices and stages, which all passes need simultaneously.
enum class Objective : std::uint8_t { cycles, bytes };

/// The unit of its estimates depends on the objective.
using PassAutotuner = Autotuner<std::shared_ptr<const CsrPass>>;

/// The best configuration for each partitioning method and batch split that fits in memory together with `others`.
/// Throws Infeasible if there is none.
PassAutotuner rank_configs(const PlanningContext& context, std::span<const std::shared_ptr<const CsrPass>> others,
                           const SparseProduct& product, const PassConstraints& limits, Objective goal);

}  // namespace tilebench::pulp::sparse
