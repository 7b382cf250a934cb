#include "kernels/ipu_sparse/scattered_reduction.hpp"

#include <algorithm>

namespace tilebench::ipu::sparse {
namespace {

constexpr Index min_piece = 8;

/// Many small sums, assigned to the workers round-robin. The slot counts are those of PopLibs' strided reduction.
struct PiecewiseSum {
  Reduce sum;
  Index piece = min_piece;

  Cycles estimate_cycles(const Config& /*config*/) const {
    constexpr Index entry_slots = 16;
    constexpr Index slots_per_vector = 13;
    return ceil_div(sum.elements, piece) *
           (entry_slots + ceil_div(piece, get_reduction_grain(sum.partials)) * (slots_per_vector + sum.depth));
  }
  void compute(Tile& tile) const { sum.compute(tile); }
};

}  // namespace

bool should_scatter(const Config& config, std::span<const Reduction> reductions, DType partials, Index line) {
  Index terms = 0;
  for (const Reduction& reduction : reductions) terms += std::ssize(reduction.partials);
  const Index vectors_saved = (line - min_piece) * get_element_bytes(partials) / 8;
  return terms * vectors_saved > std::ssize(reductions) * config.sync_cycles;
}

void reduce_scattered(ProgramBuilder& builder, const std::string& pass, std::span<const Reduction> reductions,
                      ReductionKind kind, Index line) {
  struct ReductionTask {
    int tile;
    Reduce sum;
    Location destination;
  };
  const int tiles = builder.get_config().tiles;
  const Index bytes = get_element_bytes(kind.partials);
  const auto mark = builder.get_mark();
  std::vector<ReductionTask> tasks;
  builder.begin_exchange({pass, "reduce"});
  for (const auto& [partials, result] : reductions) {
    for (const auto& [destination, elements] : result) {
      const int tile = (destination.tile + tiles / 2) % tiles;
      const Index term_bytes = elements.size() * bytes;
      const Location terms = builder.allocate(tile, std::ssize(partials) * term_bytes);
      const Location sum = builder.allocate(tile, elements.size() * get_element_bytes(kind.result));
      const int receiver = builder.add_receivers({terms});
      for (Index term = 0; term < std::ssize(partials); ++term) {
        builder.send(partials[term] + elements.begin * bytes, receiver, term * term_bytes, {term_bytes});
      }
      tasks.push_back({tile,
                       {kind.partials, kind.result, std::ssize(partials), elements.size(), terms.address, sum.address},
                       destination});
    }
  }
  builder.begin_compute({pass, "reduce"});
  for (const ReductionTask& task : tasks) {
    builder.run(task.tile, PiecewiseSum{task.sum, std::max(min_piece, ceil_div(line, tiles))});
  }
  builder.begin_exchange({pass, "reduce"});
  for (const auto& [tile, sum, destination] : tasks)
    builder.send({tile, sum.out}, destination, sum.elements * get_element_bytes(kind.result));
  builder.release(mark);
}

}  // namespace tilebench::ipu::sparse
