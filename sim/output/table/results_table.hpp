#pragma once

#include "sim/output/comparison.hpp"

namespace tilebench {

/// Formats each comparison, best first, and then each machine's layers and totals.
std::string format_results_table(const ResultSet& results);

/// Whether pruning pays for one layer, if it was compared with the strategy "dense"; else empty.
std::string format_sparse_comparison(StrategyComparison comparison);
/// For layers that differ only in density: the range in which sparse starts to pay, a line for each such series.
std::vector<std::string> format_break_even_densities(const std::vector<StrategyComparison>& comparisons);

}  // namespace tilebench
