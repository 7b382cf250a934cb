// A sparse pattern divided by a partition. A cell is the part of the weights that one tile of each batch part
// multiplies.
#pragma once

#include <span>

#include "kernels/ipu_sparse/partition.hpp"
#include "kernels/tensor/regions.hpp"

namespace tilebench::ipu::sparse {

struct CellEntry {
  std::int32_t row;     ///< The index among the rows of its cell.
  std::int32_t column;  ///< The index among the columns of its cell.
  std::int32_t block;   ///< The index of the block in the block pattern.
};

/// The lines for which a cell's tiles have buffers: its whole part, or with static sparsity those that it uses.
struct HeldLines {
  Index part = 0;
  Regions positions;
  Index count = 0;
};

struct Cell {
  Interval entries;  ///< Row by row.
  HeldLines rows;
  HeldLines columns;
};

struct CellPartition {
  std::vector<Cell> cells;  ///< By group, then column part, then row part, which is the order of their tiles.
  std::vector<CellEntry> entries;

  std::span<const CellEntry> get_entries(Index cell) const {
    return std::span(entries).subspan(cells[cell].entries.begin, cells[cell].entries.size());
  }
};

CellPartition partition_cells(const SparsePattern& blocks, const Partition& partition, Sparsity sparsity);

}  // namespace tilebench::ipu::sparse
