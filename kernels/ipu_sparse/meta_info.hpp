// Meta-info: the 16-bit words that give the coordinates of a bucket's values. A bucket is a zero-terminated list of
// sub-groups:
//
//   id of the cell, rows, longest row, blocks (low, high), room for the workers' shares...
//   for each row: the row, its blocks, and the column of each
//
// The values lie in the same order, each block row-major.
#pragma once

#include <optional>

#include "kernels/ipu_sparse/cells.hpp"

namespace tilebench::ipu::sparse {

using MetaWord = std::uint16_t;
inline constexpr Index max_word = 0xFFFF;
inline constexpr Index word_bytes = sizeof(MetaWord);
inline constexpr Index words_per_row = 2;

/// The size of a sub-group's header in 16-bit words, as in PopLibs.
Index compute_header_words(const SparseProblem& problem, Index workers);

struct Subgroup {
  Index id = 0;  ///< The index of its cell in the group, plus 1.
  SubgroupSize size;
  Index first_slot = 0;  ///< The offset of its values in the bucket, in blocks.
  std::span<const MetaWord> rows;

  /// Calls visit(row, columns, slot of the first).
  template <class Visit>
  void for_each_row(Visit visit) const {
    Index slot = first_slot;
    for (auto rest = rows; !rest.empty();) {
      const auto columns = get_checked_columns(rest);
      visit(Index{rest[0]}, columns, slot);
      slot += std::ssize(columns);
      rest = rest.subspan(words_per_row + columns.size());
    }
  }

 private:
  static std::span<const MetaWord> get_checked_columns(std::span<const MetaWord> row);
};

/// Words that run past the bucket's end are a SimulationFault.
class SubgroupReader {
 public:
  SubgroupReader(std::span<const MetaWord> words, Index header) : rest_(words), header_(header) {}
  std::optional<Subgroup> read_next();

 private:
  std::span<const MetaWord> rest_;
  Index header_;
  Index slot_ = 0;
};

/// Cycles to multiply the sub-groups that have `id`, and to skip the others.
Cycles compute_bucket_cycles(const Config& config, const VertexVariant& kernel, SubgroupReader reader, Index id);

struct Bucket {
  std::vector<MetaWord> words{0};
  std::vector<std::int32_t> blocks;  ///< Host only: the index in the pattern of the block in each slot.

  void add_subgroup(Index id, std::span<const CellEntry> entries, Index header);
};

}  // namespace tilebench::ipu::sparse
