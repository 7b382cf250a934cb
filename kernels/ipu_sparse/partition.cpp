#include "kernels/ipu_sparse/partition.hpp"

#include <algorithm>
#include <numeric>

namespace tilebench::ipu::sparse {
namespace {

std::vector<Index> compute_equal_starts(Index lines, Index parts) {
  std::vector<Index> starts(parts + 1);
  for (Index part = 0; part <= parts; ++part) starts[part] = std::min(lines, part * ceil_div(lines, parts));
  return starts;
}

AxisPartition make_identity_order(std::vector<Index> starts) {
  std::vector<std::int32_t> order(starts.back());
  std::ranges::iota(order, 0);
  return {std::move(order), std::move(starts)};
}

}  // namespace

std::vector<std::string> list_cut_names() { return {"equal", "nonzeros", "permuted", "bands"}; }

LineCounts::LineCounts(const std::vector<Index>& counts)
    : before_(counts.size() + 1), fullest_(std::ranges::max(counts)) {
  std::partial_sum(counts.begin(), counts.end(), before_.begin() + 1);
}

std::vector<Index> LineCounts::compute_starts(CutKind kind, Index parts) const {
  std::vector<Index> found = compute_equal_starts(get_line_count(), parts);
  if (kind == CutKind::equal || before_.back() == 0) return found;
  for (Index part = 1; part < parts; ++part) {
    const Index target = before_.back() * part / parts;
    const auto above = std::ranges::lower_bound(before_, target);
    const bool below_is_nearer = above != before_.begin() && target - above[-1] < *above - target;
    found[part] = std::max(found[part - 1], above - before_.begin() - (below_is_nearer ? 1 : 0));
  }
  return found;
}

LineCounts::Extremes LineCounts::compute_extremes(CutKind kind, Index parts) const {
  Index max_lines = ceil_div(get_line_count(), parts);
  Index max_blocks = 0;
  if (kind == CutKind::permuted) {
    max_blocks = std::max(fullest_, before_.back() * max_lines / get_line_count());
  } else {
    const auto found = compute_starts(kind, parts);
    for (Index part = 0; part < parts; ++part) {
      max_lines = std::max(max_lines, found[part + 1] - found[part]);
      max_blocks = std::max(max_blocks, before_[found[part + 1]] - before_[found[part]]);
    }
  }
  return {max_lines, static_cast<double>(max_blocks) / static_cast<double>(std::max<Index>(1, before_.back()))};
}

AxisPartition LineCounts::partition_round_robin(Index parts) const {
  std::vector<std::pair<Index, std::int32_t>> fullest_first(get_line_count());
  for (std::int32_t line = 0; line < get_line_count(); ++line)
    fullest_first[line] = {before_[line] - before_[line + 1], line};
  std::ranges::sort(fullest_first);

  // In each round, the part with the fewest blocks so far takes the fullest line.
  std::vector<std::pair<Index, std::int32_t>> emptiest_first(parts);
  for (std::int32_t part = 0; part < parts; ++part) emptiest_first[part].second = part;
  std::vector<std::vector<std::int32_t>> hands(parts);
  for (Index rank = 0; rank < get_line_count(); ++rank) {
    if (rank % parts == 0) std::ranges::sort(emptiest_first);
    auto& [blocks, part] = emptiest_first[rank % parts];
    blocks -= fullest_first[rank].first;
    hands[part].push_back(fullest_first[rank].second);
  }

  AxisPartition cut{{}, {0}};
  for (auto& hand : hands) {
    std::ranges::sort(hand);
    cut.order.append_range(hand);
    cut.starts.push_back(std::ssize(cut.order));
  }
  return cut;
}

AxisPartition LineCounts::partition_lines(CutKind kind, Index parts) const {
  return kind == CutKind::permuted ? partition_round_robin(parts) : make_identity_order(compute_starts(kind, parts));
}

Partition Marginals::make_partition(CutKind kind, const PartitionGrid& grid) const {
  const bool banded = kind == CutKind::bands;
  return {grid, rows.partition_lines(kind, banded ? 1 : grid.n), columns.partition_lines(kind, grid.k), banded};
}

Marginals count_lines(const SparsePattern& blocks) {
  std::vector<Index> in_row(blocks.rows);
  std::vector<Index> in_column(blocks.columns);
  for (Index row = 0; row < blocks.groups * blocks.rows; ++row) {
    in_row[row % blocks.rows] += blocks.row_starts[row + 1] - blocks.row_starts[row];
  }
  for (const std::int32_t column : blocks.column_of) ++in_column[column];
  return {LineCounts(in_row), LineCounts(in_column)};
}

Partition make_equal_partition(const SparseProblem& problem, const PartitionGrid& grid) {
  return {grid, make_identity_order(compute_equal_starts(problem.get_row_count(), grid.n)),
          make_identity_order(compute_equal_starts(problem.get_column_count(), grid.k))};
}

}  // namespace tilebench::ipu::sparse
