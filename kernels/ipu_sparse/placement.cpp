#include "kernels/ipu_sparse/placement.hpp"

#include <algorithm>
#include <cstring>

namespace tilebench::ipu::sparse {
namespace {

/// The position of a block's values among the pattern's values. Blocks at the matrix border are truncated.
struct BlockSource {
  Index first = 0;
  Index row_stride = 0;
  Index height = 0;
  Index width = 0;
};

std::vector<BlockSource> list_block_sources(const BlockPattern& pattern, Index edge) {
  const SparsePattern& elements = *pattern.elements;
  const SparsePattern& blocks = *pattern.blocks;
  std::vector<BlockSource> sources;
  sources.reserve(blocks.get_nonzero_count());
  for (Index row = 0; row < blocks.groups * blocks.rows; ++row) {
    const Index top = row % blocks.rows * edge;
    const auto starts = std::span(elements.row_starts).subspan(row / blocks.rows * elements.rows + top);
    for (Index block = blocks.row_starts[row]; block < blocks.row_starts[row + 1]; ++block) {
      sources.push_back({starts[0] + (block - blocks.row_starts[row]) * edge, starts[1] - starts[0],
                         std::min(edge, elements.rows - top),
                         std::min(edge, elements.columns - blocks.column_of[block] * edge)});
    }
  }
  return sources;
}

Encoding encode_bucket_per_cell(const CellPartition& cells, Index cells_per_group, Index header) {
  Encoding encoding{std::vector<Bucket>(cells.cells.size())};
  for (Index cell = 0; cell < std::ssize(cells.cells); ++cell) {
    const auto entries = cells.get_entries(cell);
    if (!entries.empty()) encoding.buckets[cell].add_subgroup(cell % cells_per_group + 1, entries, header);
  }
  return encoding;
}

/// The first element, of the whole matrix, of each line that a cell holds.
std::vector<Index> list_first_elements(const HeldLines& lines, const AxisPartition& cut, Index edge) {
  std::vector<Index> first;
  for (const Interval& positions : lines.positions) {
    for (Index position = positions.begin; position < positions.end; ++position) {
      first.push_back(cut.order[position] * edge);
    }
  }
  return first;
}

}  // namespace

bool is_addressable(const SparseProblem& problem, Index rows, Index columns, Index batch) {
  if (std::max(rows, columns) > max_word) return false;
  // The element-wise vertices use a column's word as an offset in bytes.
  return problem.edge > 1 || (columns - 1) * batch * get_element_bytes(problem.type) <= max_word;
}

PatternPlacement::PatternPlacement(const Config& config, SparseProblem problem, Partition partition,
                                   BlockPattern pattern, std::optional<BucketSize> size)
    : problem_(std::move(problem)),
      partition_(std::move(partition)),
      pattern_(std::move(pattern)),
      header_(compute_header_words(problem_, config.workers)) {
  if (problem_.shape.groups * get_grid().get_tile_count() > config.tiles) {
    throw Infeasible(std::format("the plan needs {} tiles, and the chip has {}; split less",
                                 problem_.shape.groups * get_grid().get_tile_count(), config.tiles));
  }
  CellPartition dealt = partition_cells(*pattern_.blocks, partition_, problem_.sparsity);
  const Index batch = problem_.get_batch_per_tile(get_grid());
  for (const Cell& cell : dealt.cells) {
    if (is_addressable(problem_, cell.rows.count, cell.columns.count, batch)) continue;
    throw Infeasible(
        std::format("a tile would hold {} rows and {} columns for a batch of {}, which 16-bit meta-info "
                    "cannot address; split the inputs further, over more tiles if need be",
                    cell.rows.count, cell.columns.count, batch));
  }
  encoding_ = problem_.is_dynamic() ? fill_buckets(problem_, get_grid(), dealt, header_, size)
                                    : encode_bucket_per_cell(dealt, get_grid().get_cell_count(), header_);
  cells_ = std::move(dealt.cells);
}

int PatternPlacement::get_tile(Index cell, Index batch_part) const {
  const Index per_group = get_grid().get_cell_count();
  return static_cast<int>((cell / per_group * get_grid().m + batch_part) * per_group + cell % per_group);
}

Index PatternPlacement::get_slot_count(Index bucket) const {
  return problem_.is_dynamic() ? encoding_.size.blocks : std::ssize(encoding_.buckets[bucket].blocks);
}

Index PatternPlacement::get_meta_bytes(Index bucket) const {
  return word_bytes * (problem_.is_dynamic() ? encoding_.size.words : std::ssize(encoding_.buckets[bucket].words));
}

Index PatternPlacement::count_spill_steps() const {
  return std::ranges::count(encoding_.propagation, true, &RingOffset::computes);
}

CounterValues PatternPlacement::compute_counters() const {
  Index fullest = 0;
  for (const Cell& cell : cells_) fullest = std::max(fullest, cell.entries.size());
  Index meta = 0;
  for (Index bucket = 0; bucket < std::ssize(encoding_.buckets); ++bucket) meta += get_meta_bytes(bucket);
  const double mean = static_cast<double>(pattern_.blocks->get_nonzero_count()) / static_cast<double>(cells_.size());
  CounterValues values;
  set_counter(values, sparse_counter::imbalance, fullest == 0 ? 1 : static_cast<double>(fullest) / mean);
  set_counter(values, sparse_counter::spill_steps, count_spill_steps());
  set_counter(values, sparse_counter::meta_info_bytes, problem_.is_dynamic() ? meta : meta * get_grid().m);
  return values;
}

/// Calls copy(bucket, element in the bucket, entry of the pattern, count).
template <class Copy>
void PatternPlacement::for_each_run(const Copy& copy) const {
  const Index edge = problem_.edge;
  const auto sources = edge == 1 ? std::vector<BlockSource>{} : list_block_sources(pattern_, edge);
  for (std::size_t bucket = 0; bucket < encoding_.buckets.size(); ++bucket) {
    Index element = 0;
    for (const std::int32_t block : encoding_.buckets[bucket].blocks) {
      const BlockSource source = edge == 1 ? BlockSource{block, 0, 1, 1} : sources[block];
      for (Index row = 0; row < source.height; ++row) {
        copy(bucket, element + row * edge, source.first + row * source.row_stride, source.width);
      }
      element += edge * edge;
    }
  }
}

void PatternPlacement::visit_runs(const std::function<void(std::size_t, Index, Index, Index)>& visit) const {
  for_each_run(visit);
}

std::vector<Tensor> PatternPlacement::pack(const Tensor& values) const {
  std::vector<Tensor> buckets;
  buckets.reserve(encoding_.buckets.size());
  for (Index bucket = 0; bucket < std::ssize(encoding_.buckets); ++bucket) {
    buckets.emplace_back(values.get_type(), Shape{get_slot_count(bucket), problem_.edge, problem_.edge});
  }
  const Index bytes = get_element_bytes(values.get_type());
  for_each_run([&](std::size_t bucket, Index element, Index entry, Index count) {
    std::memcpy(&buckets[bucket].get_bytes()[element * bytes], &values.get_bytes()[entry * bytes], count * bytes);
  });
  return buckets;
}

void PatternPlacement::unpack(const std::vector<Tensor>& buckets, Tensor& values) const {
  const Index bytes = get_element_bytes(values.get_type());
  for_each_run([&](std::size_t bucket, Index element, Index entry, Index count) {
    std::memcpy(&values.get_bytes()[entry * bytes], &buckets[bucket].get_bytes()[element * bytes], count * bytes);
  });
}

SparseMatrix PatternPlacement::decode(const std::vector<Tensor>& buckets) const {
  const MatmulShape& shape = problem_.shape;
  const Index edge = problem_.edge;
  std::vector<SparseEntry> entries;
  for (Index bucket = 0; bucket < std::ssize(buckets); ++bucket) {
    const Index group = bucket * shape.groups / std::ssize(buckets);
    const auto values = buckets[bucket].to_doubles();
    const auto add_block = [&](Index top, Index left, Index slot) {
      for (Index row = top; row < std::min(top + edge, shape.n); ++row) {
        for (Index column = left; column < std::min(left + edge, shape.k); ++column) {
          entries.push_back({static_cast<std::int32_t>(group * shape.n + row), static_cast<std::int32_t>(column),
                             values[(slot * edge + row - top) * edge + column - left]});
        }
      }
    };
    SubgroupReader reader(encoding_.buckets[bucket].words, header_);
    while (const auto subgroup = reader.read_next()) {
      const Cell& cell = cells_[group * get_grid().get_cell_count() + subgroup->id - 1];
      const auto tops = list_first_elements(cell.rows, partition_.rows, edge);
      const auto lefts = list_first_elements(cell.columns, partition_.columns, edge);
      subgroup->for_each_row([&](Index row, std::span<const MetaWord> columns, Index slot) {
        for (const MetaWord column : columns) add_block(tops[row], lefts[column], slot++);
      });
    }
  }
  SparseMatrix matrix = make_sparse_matrix(shape.groups * shape.n, shape.k, entries);
  matrix.pattern.groups = shape.groups;
  matrix.pattern.rows = shape.n;
  matrix.pattern.block = pattern_.elements->block;
  matrix.values = matrix.values.convert(buckets.front().get_type());
  return matrix;
}

}  // namespace tilebench::ipu::sparse
