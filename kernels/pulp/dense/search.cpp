#include "kernels/pulp/dense/search.hpp"

#include "kernels/pulp/dense/step_cost.hpp"
#include "models/base/text.hpp"

namespace tilebench::pulp {
namespace {

/// Beyond this a core's division by multiplying is no longer exact.
constexpr Index max_tile = Index{1} << 20;
constexpr std::size_t kernels_to_tile = 5;
constexpr std::size_t tilings_to_cost = 96;
constexpr double infinite = std::numeric_limits<double>::infinity();

/// The axes in the order of the layer's m, k and n.
std::array<int, 3> get_shape_axes(const TilerStep& product) {
  const auto axis_of = [&](std::string_view dimension_name) {
    return product.get_dimension_name(AXIS_M) == dimension_name   ? AXIS_M
           : product.get_dimension_name(AXIS_K) == dimension_name ? AXIS_K
                                                                  : AXIS_N;
  };
  return {axis_of("m"), axis_of("k"), axis_of("n")};
}

/// Sizes that divide `size` evenly into 1, 2, 3, 4, 6, 9... tiles of whole grains, largest first. Further sizes halve
/// down to `min`.
std::vector<Index> list_tile_sizes(Index size, Index grain, Index min) {
  if (grain == 0) return {size};
  std::vector<Index> sizes;
  for (Index count = ceil_div(size, max_tile / 2); sizes.empty() || sizes.back() > grain;
       count += std::max<Index>(1, count / 2)) {
    const Index tile = std::min(size, round_up(ceil_div(size, count), grain));
    if (sizes.empty() || tile < sizes.back()) sizes.push_back(tile);
  }
  for (Index tile = grain / 2; tile >= min; tile /= 2) {
    if (tile < sizes.back()) sizes.push_back(tile);
  }
  return sizes;
}

class TilingSearch {
 public:
  TilingSearch(const Target& target, const TilerStep& product, const TileKernel& kernel, const TilingLimits& limits,
               double untiled)
      : target_(target), product_(product), kernel_(kernel), limits_(limits), untiled_(untiled) {}

  /// Tiles of less than half a grain waste cores, and are tried only if nothing else fits.
  std::optional<std::pair<StepLayout, double>> find_best() {
    collect(false);
    if (candidates_.empty()) collect(true);
    std::ranges::stable_sort(candidates_, {}, &TilingCandidate::floor);
    std::optional<std::pair<StepLayout, double>> found;
    for (const TilingCandidate& candidate :
         std::span(candidates_).first(std::min(tilings_to_cost, candidates_.size()))) {
      if (found && candidate.floor >= found->second) break;
      const StepLayout layout = compute_step_layout(target_, product_, kernel_, candidate.tiling);
      const double cycles = estimate_step_cost(target_, product_, kernel_, layout).cycles;
      if (!found || cycles < found->second) found.emplace(layout, cycles);
    }
    return found;
  }

  /// The size of the smallest layout that did not fit.
  Index get_min_bytes() const { return min_bytes_; }

 private:
  struct TilingCandidate {
    Tiling tiling;
    double floor;
  };

  void collect(bool below_grain) {
    const Extents grain = kernel_.get_grain();
    std::array<std::vector<Index>, AXES> sizes;
    for (int axis = 0; axis < AXES; ++axis) {
      const Index size = product_.size[axis];
      const bool is_fixed = limits_.tile[axis] > 0 && grain[axis] > 0;
      sizes[axis] = is_fixed
                        ? std::vector{std::min(size, limits_.tile[axis])}
                        : list_tile_sizes(size, grain[axis], below_grain ? 1 : std::max<Index>(1, grain[axis] / 2));
    }
    for (const Index groups : sizes[AXIS_G]) {
      for (const Index m : sizes[AXIS_M]) {
        for (const Index n : sizes[AXIS_N]) {
          for (const Index k : sizes[AXIS_K]) {
            if (!add_tile({groups, m, n, k})) break;
          }
        }
      }
    }
  }

  /// Returns false once the per-tile overhead alone is far above the best estimate.
  bool add_tile(const Extents& tile) {
    double tiles = 1;
    for (int axis = 0; axis < AXES; ++axis) tiles *= static_cast<double>(ceil_div(product_.size[axis], tile[axis]));
    if (untiled_ + tiles * tile_overhead_ > 1.25 * min_floor_) return false;
    const bool has_order = tile[AXIS_M] < product_.size[AXIS_M] && tile[AXIS_N] < product_.size[AXIS_N];
    for (const int outer : {AXIS_M, AXIS_N}) {
      if (outer != (has_order ? limits_.outer.value_or(outer) : AXIS_M)) continue;
      for (const bool overlapped : {true, false}) {
        const bool has_choice = tiles > 1 && target_.placement == MemoryLevel::l2;
        if (overlapped != (has_choice ? limits_.overlapped.value_or(overlapped) : true)) continue;
        const bool gathers = add({tile, outer, overlapped, limits_.resident.value_or(true)});
        if (gathers && !limits_.resident && target_.placement == MemoryLevel::l2) add({tile, outer, overlapped, false});
      }
    }
    return true;
  }

  /// Returns true if the tiling requires the cores to gather an operand.
  bool add(const Tiling& tiling) {
    const StepLayout layout = compute_step_layout(target_, product_, kernel_, tiling);
    if (layout.bytes > target_.get_free_l1_bytes()) {
      min_bytes_ = std::min(min_bytes_, layout.bytes);
    } else {
      candidates_.push_back({tiling, estimate_min_cycles(target_, product_, layout, untiled_)});
      min_floor_ = std::min(min_floor_, candidates_.back().floor);
    }
    return layout.has_gather();
  }

  const Target& target_;
  const TilerStep& product_;
  const TileKernel& kernel_;
  const TilingLimits& limits_;
  double untiled_;
  double tile_overhead_ = estimate_min_tile_cycles(target_);
  std::vector<TilingCandidate> candidates_;
  double min_floor_ = infinite;
  Index min_bytes_ = std::numeric_limits<Index>::max();
};

Infeasibility describe_l1_shortage(const Target& target, const TilerStep& product, const TilingLimits& limits,
                                   Index bytes) {
  const bool is_fixed = limits.tile != Extents{};
  const std::string suggestion = is_fixed                              ? "use a smaller tile or buffers=1"
                                 : target.placement == MemoryLevel::l1 ? "use --placement l2"
                                                                       : "use another strategy or fewer cores";
  return {std::format("{} needs {} bytes of L1 with {}, and there are {}; {}, or raise l1.size_bytes with --set",
                      product.label, format_thousands(target.get_fixed_l1_bytes() + bytes),
                      is_fixed ? "these tiles" : "its smallest tiles", format_thousands(target.cluster.l1.size_bytes),
                      suggestion)};
}

}  // namespace

std::vector<std::string> list_tiling_keys() { return {"tile", "tile-g", "outer", "buffers", "gather-from"}; }

TilingLimits read_tiling(const Settings& fixed, const TilerStep& product) {
  TilingLimits limits;
  limits.tile[AXIS_G] = fixed.get_integer("tile-g", 0, 1, max_tile);
  if (const auto sizes = fixed.get_integers("tile", 1, max_tile); !sizes.empty()) {
    if (sizes.size() != 3) fixed.reject("tile", "needs three sizes, as MxKxN");
    for (int place = 0; place < 3; ++place) limits.tile[get_shape_axes(product)[place]] = sizes[place];
  }
  if (fixed.has("outer")) {
    const int axis = get_shape_axes(product)[fixed.get_choice("outer", {"m", "k", "n"})];
    // A plan for all passes may name the dimension that one of them sums over. That loop is always innermost.
    if (axis != AXIS_K) limits.outer = axis;
  }
  if (fixed.has("buffers")) limits.overlapped = fixed.get_integer("buffers", 2, 1, 2) == 2;
  if (fixed.has("gather-from")) limits.resident = fixed.get_choice("gather-from", {"l1", "l2"}) == 0;
  return limits;
}

std::string format_step_keys(const Target& target, const StepPlan& step) {
  const TilerStep& product = *step.product;
  const StepLayout& layout = step.layout;
  const Tiling& tiling = layout.tiling;
  const auto [m, k, n] = get_shape_axes(product);
  std::string keys = step.kernel->format_keys();
  keys += std::format("{}tile={}x{}x{}", keys.empty() ? "" : ",", tiling.tile[m], tiling.tile[k], tiling.tile[n]);
  if (product.size[AXIS_G] > 1) keys += std::format(",tile-g={}", tiling.tile[AXIS_G]);
  if (layout.counts[AXIS_M] > 1 && layout.counts[AXIS_N] > 1)
    keys += ",outer=" + product.get_dimension_name(tiling.outer);
  if (target.placement == MemoryLevel::l1) return keys;
  if (layout.get_tile_count() > 1) keys += tiling.overlapped ? ",buffers=2" : ",buffers=1";
  if (layout.has_gather()) keys += tiling.resident ? ",gather-from=l1" : ",gather-from=l2";
  return keys;
}

double compute_pruning_threshold(double best_cycles) { return 1.05 * best_cycles + 800; }

Feasible<std::vector<StepPlan>> rank_tilings(const Target& target, const std::shared_ptr<const TilerStep>& product,
                                             const Kernels& kernels, const TilingLimits& limits, double ceiling) {
  std::vector<std::pair<double, std::size_t>> lower_bounds;
  lower_bounds.reserve(kernels.size());
  for (std::size_t index = 0; index < kernels.size(); ++index)
    lower_bounds.emplace_back(estimate_untiled_cycles(target, *product, *kernels[index]), index);
  std::ranges::sort(lower_bounds);
  if (lower_bounds.at(0).first > ceiling) return {};

  std::vector<StepPlan> ranked;
  Index min_bytes = std::numeric_limits<Index>::max();
  double best = infinite;
  for (const auto& [untiled, index] : lower_bounds) {
    if (ranked.size() == kernels_to_tile || untiled > compute_pruning_threshold(best)) break;
    TilingSearch search(target, *product, *kernels[index], limits, untiled);
    if (const auto found = search.find_best()) {
      ranked.push_back({product, kernels[index], found->first, found->second});
      best = std::min(best, found->second);
    }
    min_bytes = std::min(min_bytes, search.get_min_bytes());
  }
  if (ranked.empty()) return std::unexpected(describe_l1_shortage(target, *product, limits, min_bytes));
  std::ranges::stable_sort(ranked, {}, &StepPlan::cycles);
  return ranked;
}

}  // namespace tilebench::pulp
