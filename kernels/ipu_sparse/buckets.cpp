#include "kernels/ipu_sparse/buckets.hpp"

#include <algorithm>

#include "models/base/text.hpp"

namespace tilebench::ipu::sparse {
namespace {

enum class Rows : std::uint8_t { whole, split };

/// Entries that are not yet assigned to a bucket.
struct SpilledEntries {
  Index origin_position;  ///< The ring position of the cell's own bucket.
  std::span<const CellEntry> entries;
};

/// The buckets of one group, in the order in which they rotate: batch parts first, then column parts, then row parts.
class RingLevel {
 public:
  RingLevel(const PartitionGrid& grid, std::span<Bucket> buckets, BucketSize size, Index header)
      : grid_(grid), buckets_(buckets), size_(size), header_(header) {}

  Index get_cell(Index position) const { return get_column_part(position) * grid_.n + get_row_part(position); }

  /// Moves as many entries of `overflow` as fit into the bucket at ring position `position`.
  void fill_bucket(SpilledEntries& overflow, Index position, Rows rows) {
    Bucket& bucket = buckets_[get_cell(position) * grid_.m + position % grid_.m];
    const Index count = compute_fitting_size(bucket, overflow.entries, rows);
    if (count == 0) return;
    bucket.add_subgroup(get_cell(overflow.origin_position) + 1, overflow.entries.first(count), header_);
    overflow.entries = overflow.entries.subspan(count);
    distances_.push_back(
        {.k = (get_column_part(overflow.origin_position) - get_column_part(position) + grid_.k) % grid_.k,
         .n = (get_row_part(overflow.origin_position) - get_row_part(position) + grid_.n) % grid_.n});
  }

  /// Tries the buckets in each overflow's segment of the ring, in order of increasing distance to its cell.
  void spill_entries(std::vector<SpilledEntries>& overflows, Index stretch, Rows rows) {
    std::erase_if(overflows, [](const SpilledEntries& overflow) { return overflow.entries.empty(); });
    std::ranges::sort(overflows, {}, [](const SpilledEntries& one) {
      return std::pair(-std::ssize(one.entries), one.origin_position);
    });
    for (SpilledEntries& overflow : overflows) {
      const Index first = round_down(overflow.origin_position, stretch);
      for (Index back = 0; back < stretch && !overflow.entries.empty(); ++back) {
        fill_bucket(overflow, first + (overflow.origin_position - first - back + stretch) % stretch, rows);
      }
    }
  }

  /// The ring distance from each sub-group's bucket to its cell.
  const std::vector<RingOffset>& compute_distances() const { return distances_; }

 private:
  Index get_column_part(Index position) const { return position / grid_.m % grid_.k; }
  Index get_row_part(Index position) const { return position / grid_.m / grid_.k; }

  Index compute_fitting_size(const Bucket& bucket, std::span<const CellEntry> entries, Rows rows) const {
    const Index free_blocks = size_.blocks - std::ssize(bucket.blocks);
    Index free_words = size_.words - std::ssize(bucket.words) - header_;
    if (std::ssize(entries) <= std::min(free_blocks, free_words / (words_per_row + 1))) return std::ssize(entries);
    Index taken = 0;
    while (taken < std::ssize(entries)) {
      const Index room = std::min(free_blocks - taken, free_words - words_per_row);
      if (room <= 0) break;
      const auto rest = entries.subspan(taken);
      const Index length = std::ranges::upper_bound(rest, rest.front().row, {}, &CellEntry::row) - rest.begin();
      if (length > room) return rows == Rows::split ? taken + room : taken;
      taken += length;
      free_words -= words_per_row + length;
    }
    return taken;
  }

  PartitionGrid grid_;
  std::span<Bucket> buckets_;
  BucketSize size_;
  Index header_;
  std::vector<RingOffset> distances_;
};

/// Returns the number of blocks that fit in no bucket.
Index fill_ring(RingLevel& ring, const PartitionGrid& grid, const CellPartition& cells, Index first_cell) {
  std::vector<SpilledEntries> overflows;
  for (Index position = 0; position < grid.get_tile_count(); ++position) {
    const auto entries = cells.get_entries(first_cell + ring.get_cell(position));
    const Index count = std::ssize(entries);
    const Interval shard = compute_balanced_share(count, grid.m, position % grid.m);
    ring.fill_bucket(overflows.emplace_back(SpilledEntries{position, entries.subspan(shard.begin, shard.size())}),
                     position, Rows::whole);
  }
  for (const Index stretch : {grid.m, grid.m * grid.k, grid.get_tile_count()}) {
    ring.spill_entries(overflows, stretch, Rows::whole);
    ring.spill_entries(overflows, stretch, Rows::split);
  }
  Index left_over = 0;
  for (const SpilledEntries& overflow : overflows) left_over += std::ssize(overflow.entries);
  return left_over;
}

/// The loop knows only the furthest distance, and which distances across row parts occur at all.
std::vector<RingOffset> compute_propagation(const PartitionGrid& grid, const std::vector<RingOffset>& distances) {
  Index furthest_n = 0;
  Index furthest_k = 0;
  std::vector<bool> occurs(grid.n);
  for (const RingOffset& distance : distances) {
    furthest_n = std::max(furthest_n, distance.n);
    furthest_k = std::max(furthest_k, distance.k);
    occurs[distance.n] = true;
  }
  if (furthest_n > 0) furthest_k = grid.k - 1;
  std::vector<RingOffset> stops;
  for (Index n = 0; n <= furthest_n; ++n) {
    if (n > 0 && !occurs[n]) {
      stops.push_back({.n = n, .computes = false});
      continue;
    }
    for (Index k = n == 0 ? 1 : 0; k <= furthest_k; ++k) {
      for (Index m = 0; m < grid.m; ++m) stops.push_back({m, k, n});
    }
  }
  return stops;
}

BucketSize find_largest(const std::vector<Bucket>& buckets) {
  BucketSize size;
  for (const Bucket& bucket : buckets) {
    size = {std::max(size.blocks, std::ssize(bucket.blocks)), std::max(size.words, std::ssize(bucket.words))};
  }
  return size;
}

}  // namespace

BucketSize align_bucket_size(BucketSize size, const SparseProblem& problem) {
  constexpr Index atom_bytes = 4;
  return {round_up(std::max<Index>(size.blocks, 1), ceil_div(atom_bytes, problem.get_block_bytes(problem.type))),
          round_up(size.words, atom_bytes / word_bytes)};
}

Encoding fill_buckets(const SparseProblem& problem, const PartitionGrid& grid, const CellPartition& cells, Index header,
                      std::optional<BucketSize> size) {
  constexpr Index unlimited = Index{1} << 40;
  Encoding encoding{std::vector<Bucket>(problem.shape.groups * grid.get_tile_count())};
  std::vector<RingOffset> distances;
  Index left_over = 0;
  for (Index group = 0; group < problem.shape.groups; ++group) {
    RingLevel ring(grid, std::span(encoding.buckets).subspan(group * grid.get_tile_count(), grid.get_tile_count()),
                   size.value_or(BucketSize{unlimited, unlimited}), header);
    left_over += fill_ring(ring, grid, cells, group * grid.get_cell_count());
    distances.append_range(ring.compute_distances());
  }
  if (left_over > 0) {
    const BucketSize enough = fill_buckets(problem, grid, cells, header, std::nullopt).size;
    throw Infeasible(std::format(
        "the pattern cannot be encoded: {} of its {} {} are left over with bucket={},meta={}; "
        "bucket={},meta={} holds it without spills, and the strategy auto sizes buckets to fit",
        format_thousands(left_over), format_thousands(std::ssize(cells.entries)),
        problem.edge == 1 ? "non-zeros" : "blocks", size->blocks, size->words, enough.blocks, enough.words));
  }
  encoding.size = size ? *size : align_bucket_size(find_largest(encoding.buckets), problem);
  encoding.propagation = compute_propagation(grid, distances);
  return encoding;
}

Index apply_ring_offset(const PartitionGrid& grid, Index bucket, const RingOffset& stop) {
  const Index cell = bucket / grid.m;
  const Index new_cell = (cell / grid.n + stop.k) % grid.k * grid.n + (cell + stop.n) % grid.n;
  return new_cell * grid.m + (bucket + stop.m) % grid.m;
}

}  // namespace tilebench::ipu::sparse
