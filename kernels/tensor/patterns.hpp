// Seeded patterns like those that pruning leaves. Time and memory grow with the entries.
#pragma once

#include "kernels/tensor/sparse_pattern.hpp"

namespace tilebench {

struct PatternSpec {
  enum class Distribution {
    random,  ///< Every block is as likely as any other.
    skewed,  ///< The first quarter of the rows draws half of the blocks, and so does that of the columns.
    n_of_m,  ///< `kept` blocks out of every `run` along a row.
  };

  Distribution kind = Distribution::random;
  Index groups = 1;
  Index rows = 1;
  Index columns = 1;
  double density = 0.1;  ///< The fraction of each group's blocks that is kept, rounded up. Ignored for n_of_m.
  Index block = 1;
  Index kept = 2;
  Index run = 4;
  std::uint64_t seed = 1;
};

/// Throws Infeasible, before any large allocation, beyond the limits in sparse_matrix.hpp.
SparsePattern generate_pattern(const PatternSpec& spec);

}  // namespace tilebench
