#include "kernels/pulp/dense/core_strategies.hpp"

namespace tilebench::pulp {
namespace {

Index count_cores(const Extents& parts) { return Split{parts}.get_core_count(); }

/// The splits between the lower and upper bounds in which no output dimension can be divided among more cores.
std::vector<Extents> list_full_splits(const Extents& min, const Extents& max, Index cores) {
  std::vector<Extents> splits;
  const auto is_full = [&](const Extents& parts) {
    return std::ranges::none_of(std::array{AXIS_G, AXIS_M, AXIS_N}, [&](int axis) {
      return parts[axis] < max[axis] && count_cores(parts) / parts[axis] * (parts[axis] + 1) <= cores;
    });
  };
  for (Index k = min[AXIS_K]; k <= std::min(max[AXIS_K], cores); ++k) {
    for (Index groups = min[AXIS_G]; groups <= std::min(max[AXIS_G], cores / k); ++groups) {
      for (Index m = min[AXIS_M]; m <= std::min(max[AXIS_M], cores / (k * groups)); ++m) {
        const Extents parts{groups, m, std::min(max[AXIS_N], cores / (k * groups * m)), k};
        if (parts[AXIS_N] >= min[AXIS_N] && is_full(parts)) splits.push_back(parts);
      }
    }
  }
  return splits;
}

/// The splits that use the most cores and divide the most of the named dimensions. Groups may also be split.
std::vector<Extents> list_spread_splits(const TilerStep& product, std::string_view dimension_names, Index cores) {
  Extents max{product.size[AXIS_G], 1, 1, 1};
  for (const int axis : {AXIS_M, AXIS_N, AXIS_K}) {
    if (dimension_names.contains(product.get_dimension_name(axis))) max[axis] = product.size[axis];
  }
  std::vector<Extents> splits = list_full_splits({1, 1, 1, 1}, max, cores);
  const auto merit = [](const Extents& parts) {
    const auto spread = std::count_if(parts.begin() + AXIS_M, parts.end(), [](Index count) { return count > 1; });
    return std::pair(count_cores(parts) / parts[AXIS_G], spread);
  };
  const auto best = merit(std::ranges::max(splits, {}, merit));
  std::erase_if(splits, [&](const Extents& parts) { return merit(parts) != best; });
  return splits;
}

Extents split_along(const TilerStep& product, int axis, Index cores) {
  Extents parts{1, 1, 1, 1};
  parts[axis] = std::min(cores, product.size[axis]);
  return parts;
}

/// TrainLib gives each core some of the weights' outputs, or of their inputs for the input gradient. Without weights
/// among the operands its default splits rows. It does not overlap copies with computing.
CoreSpace make_trainlib_space(const TilerStep& product, Index cores, bool tuned) {
  CoreSpace space{.copy = "none", .limits = {.overlapped = false}};
  if (tuned) {
    space.splits = {split_along(product, AXIS_M, cores), split_along(product, AXIS_N, cores)};
    std::erase_if(space.unrolls, [](const Unroll& unroll) { return unroll.rows == 3 || unroll.columns == 3; });
    return space;
  }
  const bool by_columns = product.sources[STREAM_B]->is_weights || product.pass == "grad-bias";
  space.splits = {split_along(product, by_columns ? AXIS_N : AXIS_M, cores)};
  space.unrolls = {{1, 1}};
  space.simd = false;
  return space;
}

}  // namespace

CoreSpace make_explicit_space(const TilerStep& product, const Settings& fixed, Index cores) {
  std::vector<std::string> known = list_tiling_keys();
  known.insert(known.begin(), {"g", "m", "k", "n", "unroll", "simd", "copy"});
  fixed.require_known("plan key", known);

  Extents min{1, 1, 1, 1};
  Extents max = product.size;
  double expected = 1;
  for (int axis = 0; axis < AXES; ++axis) {
    if (!fixed.has(product.get_dimension_name(axis))) continue;
    min[axis] = max[axis] = fixed.get_integer(product.get_dimension_name(axis), 1, 1, Index{1} << 31);
    expected *= static_cast<double>(min[axis]);
  }
  if (expected > static_cast<double>(cores)) {
    throw Infeasible(
        std::format("the plan spreads {} over {:.0f} cores, and there are {}; use smaller splits, or raise "
                    "cores with --set",
                    product.label, expected, cores));
  }
  CoreSpace space{.splits = list_full_splits(min, max, cores), .limits = read_tiling(fixed, product)};
  if (fixed.has("unroll")) {
    std::vector<std::string> names;
    for (const Unroll& unroll : list_unrolls()) names.push_back(unroll.format_unroll());
    space.unrolls = {list_unrolls()[fixed.get_choice("unroll", names)]};
  }
  if (fixed.has("simd")) space.simd = fixed.get_choice("simd", {"off", "on"}) == 1;
  const std::vector<std::string> copies{"none", "a", "b", "ab"};
  if (fixed.has("copy")) space.copy = copies[fixed.get_choice("copy", copies)];
  return space;
}

namespace {

/// True if word loads would work on this operand as it is, but cross word boundaries. The DMA aligns its own tiles.
bool is_misaligned(const TilerStep& product, int stream) {
  const StreamSource& source = *product.sources[stream];
  if (!source.strides || (*source.strides)[AXIS_K] != source.element_bytes) return false;
  const auto [group, row, column] = get_axes(stream);
  return ((*source.strides)[group] | (*source.strides)[row] | product.size[column] * source.element_bytes) % 4 != 0;
}

/// All combinations of the choices other than split and unroll.
std::vector<CoreChoices> list_read_modes(const Target& target, const TilerStep& product, const CoreSpace& space) {
  const bool has_lanes = target.arithmetic.get_lane_count() > 1;
  std::vector<CoreChoices> ways;
  for (const bool simd : {true, false}) {
    if (simd != (has_lanes ? space.simd.value_or(simd) : true)) continue;
    for (const int copies : {0, 1, 2, 3}) {
      const CoreChoices way{.simd = simd, .copy_a = (copies & 1) != 0, .copy_b = (copies & 2) != 0};
      const auto may_help = [&](int stream) {
        return has_lanes && simd && target.placement == MemoryLevel::l1 && is_misaligned(product, stream);
      };
      const bool is_useful = (!way.copy_a || may_help(STREAM_A)) && (!way.copy_b || may_help(STREAM_B));
      if (space.copy ? way.format_copies() == *space.copy : is_useful) ways.push_back(way);
    }
  }
  return ways;
}

}  // namespace

std::vector<StrategyInfo> list_core_strategies() {
  return {{"auto", "the best split, kernel and tiles for each pass"},
          {"split-m", "the cores share m"},
          {"split-k", "the cores share k"},
          {"split-n", "the cores share n"},
          {"split-mn", "the cores share m and n"},
          {"split-mkn", "the cores share m, k and n"},
          {"trainlib", "PULP-TrainLib's defaults, run by our kernels: no unrolling, SIMD or double buffering"},
          {"trainlib-tuned", "the best of PULP-TrainLib's 24 splits and unrolls for each pass, run by our kernels"}};
}

CoreSpace make_core_space(const Target& target, const TilerStep& product, const Strategy& strategy) {
  const Index cores = target.cluster.cores;
  if (strategy.is_plan()) return make_explicit_space(product, strategy.get_fixed_keys(product.label), cores);
  if (const auto dimension_names = strategy.get_split_dimensions())
    return {list_spread_splits(product, *dimension_names, cores)};
  if (strategy.get_name() == "auto") return {list_full_splits({1, 1, 1, 1}, product.size, cores)};
  return make_trainlib_space(product, cores, strategy.get_name() == "trainlib-tuned");
}

std::vector<std::shared_ptr<const CoreKernel>> list_core_kernels(const Target& target, const TilerStep& product,
                                                                 const CoreSpace& space) {
  std::vector<std::shared_ptr<const CoreKernel>> kernels;
  for (CoreChoices choices : list_read_modes(target, product, space)) {
    for (const Extents& parts : space.splits) {
      choices.parts = parts;
      const auto cycles = [&](const Unroll& unroll) {
        choices.unroll = unroll;
        return CoreKernel(target.cluster, target.arithmetic, product, choices).estimate_untiled_cycles();
      };
      std::vector<double> times(space.unrolls.size());
      std::ranges::transform(space.unrolls, times.begin(), cycles);
      choices.unroll = space.unrolls[std::ranges::min_element(times) - times.begin()];
      kernels.push_back(std::make_shared<CoreKernel>(target.cluster, target.arithmetic, product, choices));
    }
  }
  return kernels;
}

}  // namespace tilebench::pulp
