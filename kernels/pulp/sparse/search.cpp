#include "kernels/pulp/sparse/search.hpp"

#include <limits>

#include "kernels/pulp/sparse/cost.hpp"
#include "kernels/pulp/sparse/program.hpp"

namespace tilebench::pulp::sparse {
namespace {

std::vector<std::string> list_cut_names() { return {"equal", "nonzeros", "permuted"}; }

struct PassCandidate {
  std::shared_ptr<const CsrPass> pass;
  double cost = 0;  ///< The unit depends on the objective.
};

class CsrSearch {
 public:
  CsrSearch(const PlanningContext& context, std::span<const std::shared_ptr<const CsrPass>> others,
            const SparseProduct& product, const PassConstraints& limits, Objective goal)
      : context_(context), product_(product), limits_(limits), goal_(goal), passes_(others.begin(), others.end()) {
    passes_.emplace_back();
  }

  std::optional<PassCandidate> find_best_tiling(LineDistribution cut, Index batch_parts) {
    std::optional<PassCandidate> best;
    for (const bool overlapped : {true, false}) {
      // For speed, one buffer is a last resort.
      if (limits_.overlapped ? overlapped != *limits_.overlapped : best && goal_ == Objective::cycles) continue;
      for (const Index tile : list_batch_tiles(batch_parts)) {
        const auto candidate = find_best_bands({cut, batch_parts, tile, 1, overlapped});
        if (candidate && (!best || candidate->cost < best->cost))
          best = candidate;
        else if (best && goal_ == Objective::cycles)
          break;
      }
    }
    return best;
  }

  [[noreturn]] void throw_infeasible() const {
    context_.require_capacity(nearest_miss_, "the tensors, their indices and the buffers");
    throw std::logic_error("a sparse design that fits was passed over");
  }

 private:
  bool is_streaming() const { return context_.placement == MemoryLevel::l2; }

  /// Falling: the whole batch, whole blocks for each core, and then less.
  std::vector<Index> list_batch_tiles(Index batch_parts) const {
    if (limits_.batch_tile) return {*limits_.batch_tile};
    const Index block = batch_parts * device::MAX_SAMPLES;
    std::vector<Index> tiles{product_.batch};
    while (tiles.back() > 1) {
      const Index half = ceil_div(tiles.back(), 2);
      tiles.push_back(tiles.back() > block ? round_up(half, block) : half);
    }
    return tiles;
  }

  /// A floor, from the bytes of the values, their indices and the dense tiles.
  Index compute_min_bands(const CsrConfig& pass_config) const {
    const SparsePattern& pattern = *context_.workload.pattern;
    const Index element_bytes = get_element_bytes(context_.workload.type);
    const Index slots = pass_config.overlapped ? 2 : 1;
    const Index wide_tiles = (pass_config.batch_tile < product_.batch ? slots : 1) * pass_config.batch_tile *
                             pattern.columns * element_bytes;
    const Index room = std::max<Index>(
        context_.cluster.l1.size_bytes - context_.usage.get_used_bytes(MemoryLevel::l1) - wide_tiles, 0);
    const Index entry_bytes = element_bytes + (product_.kind == PassKind::input_gradient ? 4 : 2);
    const Index banded = pattern.get_nonzero_count() / pattern.groups * entry_bytes +
                         pattern.rows * pass_config.batch_tile * element_bytes;
    if (room == 0) return std::numeric_limits<Index>::max();
    return banded <= room ? 1 : ceil_div(slots * banded, room);
  }

  /// More bands until they fit, and then for as long as that hides more of the DMA.
  std::optional<PassCandidate> find_best_bands(CsrConfig pass_config) {
    if (limits_.bands) {
      pass_config.bands = *limits_.bands;
      return evaluate_config(pass_config);
    }
    const Index max_bands = 2 * context_.workload.pattern->rows;
    pass_config.bands = is_streaming() ? compute_min_bands(pass_config) : 1;
    // The smallest tile is tried even so, to learn how much room is missing.
    if (pass_config.bands > max_bands && pass_config.batch_tile > 1 && !limits_.batch_tile) return std::nullopt;
    pass_config.bands = std::min(pass_config.bands, max_bands);

    std::optional<PassCandidate> best;
    for (;; pass_config.bands = std::min(pass_config.bands + ceil_div(pass_config.bands, 2), max_bands)) {
      const auto candidate = evaluate_config(pass_config);
      if (best && (!candidate || candidate->cost > 0.995 * best->cost)) return best;
      best = candidate;
      // More bands only add to the lines and stages, so they cannot cure a want of room for those.
      const bool is_unrecoverable =
          !best && (last_usage_.get_used_bytes(MemoryLevel::l2) > context_.cluster.l2.size_bytes ||
                    last_usage_.get_used_bytes(MemoryLevel::l1) - passes_.back()->get_buffer_bytes() >
                        context_.cluster.l1.size_bytes);
      if (is_unrecoverable || pass_config.bands == max_bands) return best;
    }
  }

  std::optional<PassCandidate> evaluate_config(const CsrConfig& pass_config) {
    passes_.back() = std::make_shared<const CsrPass>(context_, product_, pass_config);
    last_usage_ = CsrProgram::compute_memory_usage(context_, passes_);
    if (compute_excess_bytes(last_usage_) == 0) return PassCandidate{passes_.back(), compute_cost(*passes_.back())};
    if (compute_excess_bytes(nearest_miss_) == 0 ||
        compute_excess_bytes(last_usage_) < compute_excess_bytes(nearest_miss_))
      nearest_miss_ = last_usage_;
    return std::nullopt;
  }

  double compute_cost(const CsrPass& pass) const {
    if (goal_ == Objective::cycles) return estimate_pass_cost(context_, pass).cycles;
    return static_cast<double>(pass.get_index_bytes() + pass.get_stage_count() * context_.get_stage_bytes());
  }

  Index compute_excess_bytes(const ClusterMemory& usage) const {
    return std::max<Index>(usage.get_used_bytes(MemoryLevel::l1) - context_.cluster.l1.size_bytes, 0) +
           std::max<Index>(usage.get_used_bytes(MemoryLevel::l2) - context_.cluster.l2.size_bytes, 0);
  }

  const PlanningContext& context_;
  const SparseProduct& product_;
  const PassConstraints& limits_;
  Objective goal_;
  std::vector<std::shared_ptr<const CsrPass>> passes_;  ///< The others, and the one being tried.
  ClusterMemory last_usage_ = context_.usage;
  ClusterMemory nearest_miss_ = context_.usage;
};

}  // namespace

PassConstraints read_pass_config(const Settings& keys, const PlanningContext& context, const SparseProduct& product) {
  keys.require_known("key of a sparse plan", {"cut", "m", "tile-m", "bands", "buffers"});
  const auto number = [&](const char* key, Index max) {
    return keys.has(key) ? std::optional(keys.get_integer(key, 1, 1, max)) : std::nullopt;
  };
  PassConstraints limits{.batch_parts = number("m", context.cluster.cores),
                         .batch_tile = number("tile-m", product.batch),
                         .bands = number("bands", 2 * context.workload.pattern->rows)};
  if (keys.has("cut")) limits.cut = static_cast<LineDistribution>(keys.get_choice("cut", list_cut_names()));
  if (const auto buffers = number("buffers", 2)) limits.overlapped = *buffers == 2;
  if (product.kind == PassKind::weight_gradient && limits.batch_parts.value_or(1) > 1)
    throw Infeasible(
        "grad-weights sums over the batch, which the CSR kernels do not split; give m for the other passes, as in "
        "fwd:m=2");
  return limits;
}

std::string format_pass_config(const CsrConfig& pass_config) {
  return std::format("cut={},m={},tile-m={},bands={},buffers={}",
                     list_cut_names()[static_cast<std::size_t>(pass_config.cut)], pass_config.batch_parts,
                     pass_config.batch_tile, pass_config.bands, pass_config.overlapped ? 2 : 1);
}

PassAutotuner rank_configs(const PlanningContext& context, std::span<const std::shared_ptr<const CsrPass>> others,
                           const SparseProduct& product, const PassConstraints& limits, Objective goal) {
  CsrSearch search(context, others, product, limits, goal);
  PassAutotuner ranked;
  const auto enter = [&](LineDistribution cut, Index batch_parts) {
    if (const auto candidate = search.find_best_tiling(cut, batch_parts))
      ranked.add_candidate(format_pass_config(candidate->pass->get_pass_config()), candidate->pass, candidate->cost);
  };
  for (const LineDistribution cut : {LineDistribution::equal, LineDistribution::nonzeros, LineDistribution::permuted})
    if (limits.cut.value_or(cut) == cut) enter(cut, limits.batch_parts.value_or(1));
  const Index cores = context.cluster.cores;
  for (Index parts = 2; parts <= std::min(cores, product.batch); ++parts) {
    if (!limits.batch_parts && product.kind != PassKind::weight_gradient && cores % parts == 0)
      enter(limits.cut.value_or(LineDistribution::permuted), parts);
  }
  if (ranked.get_entries().empty()) search.throw_infeasible();
  return ranked;
}

}  // namespace tilebench::pulp::sparse
