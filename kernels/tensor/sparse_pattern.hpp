#pragma once

#include <cstdint>
#include <vector>

#include "models/base/integers.hpp"

namespace tilebench {

/// The positions of the entries of a stack of matrices, in CSR format. A separate tensor stores their values.
struct SparsePattern {
  Index groups = 1;
  Index rows = 0;
  Index columns = 0;
  Index block = 1;  ///< Entries form aligned square blocks with this edge length, truncated at the matrix border.
  std::vector<Index> row_starts;        ///< groups * rows + 1 positions in `column_of`.
  std::vector<std::int32_t> column_of;  ///< Rising within a row.

  Index get_nonzero_count() const { return std::ssize(column_of); }
  bool operator==(const SparsePattern&) const = default;
};

}  // namespace tilebench
