// What each strategy lets the built-in kernels do with one step.
#pragma once

#include "kernels/pulp/dense/core_kernel.hpp"
#include "kernels/pulp/dense/search.hpp"

namespace tilebench::pulp {

/// auto first. kernel=FILE is not among them.
std::vector<StrategyInfo> list_core_strategies();

/// Every combination of these is a candidate.
struct CoreSpace {
  std::vector<Extents> splits;
  std::vector<Unroll> unrolls = list_unrolls();
  std::optional<bool> simd{};
  std::optional<std::string> copy{};  ///< As CoreChoices::format_copies.
  TilingLimits limits{};
};

/// For one of list_core_strategies(), or a plan. Throws InputError for a wrong key, and Infeasible for too many cores.
CoreSpace make_core_space(const Target& target, const TilerStep& product, const Strategy& strategy);

/// The space of an explicit plan that has the keys `fixed` for this step.
CoreSpace make_explicit_space(const TilerStep& product, const Settings& fixed, Index cores);

/// For each split and way to read the operands, the kernel with the best unroll.
std::vector<std::shared_ptr<const CoreKernel>> list_core_kernels(const Target& target, const TilerStep& product,
                                                                 const CoreSpace& space);

}  // namespace tilebench::pulp
