// Reading a list of results as comparisons of strategies.
#pragma once

#include <span>

#include "sim/output/result.hpp"

namespace tilebench {

/// The results of one layer on one machine, best first.
using StrategyComparison = std::span<const Result>;

/// Layer names need not be unique, so a comparison also ends where a strategy repeats.
std::vector<StrategyComparison> group_comparisons(const std::vector<Result>& results);

/// Orders passing results by cycles, then failed results, then those that did not run.
bool ranks_before(const Result& left, const Result& right);

struct Regressions {
  std::vector<std::string> slower;
  std::vector<std::string> unmatched;  ///< Results that the baseline lacks.
};

/// One line for each result that is more than `percent` slower than in the baseline, or no longer runs. Results are
/// matched by layer, hardware and strategy; it throws InputError if none match.
Regressions find_regressions(const ResultSet& baseline, const ResultSet& current, double percent);

}  // namespace tilebench
