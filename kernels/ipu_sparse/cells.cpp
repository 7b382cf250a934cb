#include "kernels/ipu_sparse/cells.hpp"

#include <algorithm>
#include <utility>

namespace tilebench::ipu::sparse {
namespace {

HeldLines get_whole_part(const AxisPartition& cut, Index part) {
  const Interval positions = cut.get_part(part);
  return {part, positions.empty() ? Regions{} : Regions{positions}, positions.size()};
}

/// One cell for each row part and column part, by a counting sort that keeps the order of the rows.
CellPartition partition_grid(const SparsePattern& blocks, const AxisPartition& rows, const AxisPartition& columns) {
  struct ColumnPosition {
    std::int32_t first_cell;
    std::int32_t column;
  };
  std::vector<ColumnPosition> positions(blocks.columns);
  for (Index part = 0; part < columns.get_part_count(); ++part) {
    for (std::int32_t column = 0; column < columns.get_part(part).size(); ++column) {
      positions[columns.order[columns.starts[part] + column]] = {
          static_cast<std::int32_t>(part * rows.get_part_count()), column};
    }
  }
  const Index per_group = rows.get_part_count() * columns.get_part_count();
  const auto for_each_entry = [&](auto visit) {
    for (Index group = 0; group < blocks.groups; ++group) {
      for (Index part = 0; part < rows.get_part_count(); ++part) {
        for (std::int32_t row = 0; row < rows.get_part(part).size(); ++row) {
          const Index line = group * blocks.rows + rows.order[rows.starts[part] + row];
          const auto end = static_cast<std::int32_t>(blocks.row_starts[line + 1]);
          for (auto block = static_cast<std::int32_t>(blocks.row_starts[line]); block < end; ++block) {
            const ColumnPosition position = positions[blocks.column_of[block]];
            visit(group * per_group + position.first_cell + part, CellEntry{row, position.column, block});
          }
        }
      }
    }
  };

  std::vector<Index> next(blocks.groups * per_group);
  for_each_entry([&](Index cell, const CellEntry&) { ++next[cell]; });
  CellPartition dealt{{}, std::vector<CellEntry>(blocks.get_nonzero_count())};
  Index start = 0;
  for (Index cell = 0; cell < std::ssize(next); ++cell) {
    const Index count = std::exchange(next[cell], start);
    dealt.cells.push_back({{start, start + count},
                           get_whole_part(rows, cell % rows.get_part_count()),
                           get_whole_part(columns, cell % per_group / rows.get_part_count())});
    start += count;
  }
  for_each_entry([&](Index cell, const CellEntry& entry) { dealt.entries[next[cell]++] = entry; });
  return dealt;
}

/// Tiles in proportion to the blocks, in pairs if possible, since a pair receives at twice the rate.
std::vector<Index> assign_band_tiles(std::span<const Cell> bands, Index average) {
  const Index grain = average % 2 == 0 ? 2 : 1;
  std::vector<Index> tiles(bands.size(), grain);
  for (Index spare = (average - grain) * std::ssize(bands); spare > 0; spare -= grain) {
    std::size_t busiest = 0;
    for (std::size_t band = 1; band < bands.size(); ++band) {
      if (bands[band].entries.size() * tiles[busiest] > bands[busiest].entries.size() * tiles[band]) busiest = band;
    }
    tiles[busiest] += grain;
  }
  return tiles;
}

std::vector<Cell> partition_bands(std::span<const Cell> all_bands, const PartitionGrid& grid) {
  std::vector<Cell> cells;
  for (Index first = 0; first < std::ssize(all_bands); first += grid.k) {
    const auto bands = all_bands.subspan(first, grid.k);
    const auto tiles = assign_band_tiles(bands, grid.n);
    for (Index band = 0; band < grid.k; ++band) {
      const Interval entries = bands[band].entries;
      for (Index tile = 0; tile < tiles[band]; ++tile) {
        const Interval shard = compute_balanced_share(entries.size(), tiles[band], tile);
        cells.push_back(bands[band]);
        cells.back().entries = {entries.begin + shard.begin, entries.begin + shard.end};
      }
    }
  }
  return cells;
}

/// Removes the lines that no entry uses, and renumbers the others. `rank` is scratch space, and is all -1 before and
/// after.
void remove_unused_lines(HeldLines& lines, std::span<CellEntry> entries, std::int32_t CellEntry::* line,
                         std::vector<std::int32_t>& rank) {
  std::vector<std::int32_t> used;
  for (const CellEntry& entry : entries) {
    if (std::exchange(rank[entry.*line], 0) < 0) used.push_back(entry.*line);
  }
  std::ranges::sort(used);
  Regions positions;
  for (std::int32_t index = 0; index < std::ssize(used); ++index) {
    rank[used[index]] = index;
    const Index position = lines.positions.front().begin + used[index];
    if (positions.empty() || positions.back().end != position) positions.push_back({position, position});
    ++positions.back().end;
  }
  for (CellEntry& entry : entries) entry.*line = rank[entry.*line];
  for (const std::int32_t old : used) rank[old] = -1;
  lines = {lines.part, std::move(positions), std::ssize(used)};
}

}  // namespace

CellPartition partition_cells(const SparsePattern& blocks, const Partition& partition, Sparsity sparsity) {
  CellPartition dealt = partition_grid(blocks, partition.rows, partition.columns);
  if (partition.banded) dealt.cells = partition_bands(dealt.cells, partition.grid);
  if (sparsity == Sparsity::dynamic) return dealt;
  std::vector<std::int32_t> rank(std::max(blocks.rows, blocks.columns), -1);
  for (Cell& cell : dealt.cells) {
    const auto entries = std::span(dealt.entries).subspan(cell.entries.begin, cell.entries.size());
    remove_unused_lines(cell.rows, entries, &CellEntry::row, rank);
    remove_unused_lines(cell.columns, entries, &CellEntry::column, rank);
  }
  return dealt;
}

}  // namespace tilebench::ipu::sparse
