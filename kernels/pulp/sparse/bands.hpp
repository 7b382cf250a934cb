// Splits a pattern into bands of rows that fit in L1, assigns each band's lines to the cores, and encodes them. A line
// is a row, or a column for the input gradient, so that no two cores add to the same sum.
#pragma once

#include "kernels/ops/workload.hpp"

namespace tilebench::pulp::sparse {

using PassKind = SparseProduct::ProductPass;

/// The most columns, and the most rows and entries of a band, whose offsets in bytes fit in 16 bits.
inline constexpr Index max_band_extent = Index{1} << 14;

enum class LineDistribution : std::uint8_t {
  equal,     ///< Consecutive lines, with equal line counts.
  nonzeros,  ///< Consecutive lines, with approximately equal entry counts.
  permuted,  ///< Each line, in order of decreasing entry count, is assigned to the least loaded core.
};

struct CsrLine {
  std::int32_t number = 0;
  std::int32_t entries = 0;
};

struct CorePart {
  std::vector<CsrLine> lines;  ///< Sorted by line number.
  Index entries = 0;
  Index index_offset = 0;  ///< Byte offset within the band's index.
};

struct Band {
  Index group = 0;
  Interval rows;
  Interval entries;  ///< Positions in the pattern.
  std::vector<CorePart> parts{};
  Interval index{};  ///< Its bytes in the encoding of all bands.
};

/// About `count` bands to a group, of even weight, where a row weighs as much as `row_weight` entries. There are more
/// where one would exceed max_band_extent.
std::vector<Band> split_bands(const SparsePattern& pattern, Index count, double row_weight);

/// Fills in `parts` and `index`. Lines without entries are left out where they have no output to write.
void distribute_lines(const SparsePattern& pattern, PassKind kind, LineDistribution cut, Index parts, bool narrows,
                      std::span<Band> bands);

/// Encodes the lines in the format that device/stage.h describes.
std::vector<std::uint16_t> encode_lines(const SparsePattern& pattern, PassKind kind, Index element_bytes,
                                        std::span<const Band> bands);

}  // namespace tilebench::pulp::sparse
