#include "sim/output/comparison.hpp"

#include <algorithm>
#include <deque>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

/// Extracts the sweep point whose settings match `now` in the most keys. Equal layers with the same name are matched in
/// order.
const Result& extract_nearest(std::deque<const Result*>& candidates, const Result& now) {
  const auto agreement = [&](const Result* result) {
    std::vector<std::pair<std::string, std::string>> shared;
    std::ranges::set_intersection(result->set, now.set, std::back_inserter(shared));
    std::ranges::set_intersection(result->settings, now.settings, std::back_inserter(shared));
    const bool is_identical = result->set == now.set && result->settings == now.settings;
    return std::pair(shared.size(), is_identical);
  };
  const auto position = std::ranges::max_element(candidates, {}, agreement);
  const Result& nearest = **position;
  for (const Result* other : candidates) {
    if (agreement(other) != agreement(&nearest) || (other->set == nearest.set && other->settings == nearest.settings))
      continue;
    throw InputError(std::format("--baseline: it has several points for {} on {}; give this run the settings of one",
                                 now.layer, now.hardware));
  }
  candidates.erase(position);
  return nearest;
}

}  // namespace

std::vector<StrategyComparison> group_comparisons(const std::vector<Result>& results) {
  std::vector<StrategyComparison> comparisons;
  for (const Result& result : results) {
    const StrategyComparison last = comparisons.empty() ? StrategyComparison() : comparisons.back();
    const bool continues = !last.empty() && last[0].layer == result.layer && last[0].hardware == result.hardware &&
                           last[0].settings == result.settings &&
                           !std::ranges::contains(last, result.strategy, &Result::strategy);
    if (continues) {
      comparisons.back() = {last.data(), last.size() + 1};
    } else {
      comparisons.emplace_back(&result, 1);
    }
  }
  return comparisons;
}

bool ranks_before(const Result& left, const Result& right) {
  const auto rank = [](const Result& result) {
    return std::tuple(!result.timing, result.status == Status::fail, result.timing ? result.timing->cycles : 0);
  };
  return rank(left) < rank(right);
}

Regressions find_regressions(const ResultSet& baseline, const ResultSet& current, double percent) {
  const auto label = [](const Result& result) {
    return std::format("{} on {}, {}", result.layer, result.hardware, result.strategy);
  };
  std::map<std::string, std::deque<const Result*>> earlier;
  for (const Result& result : baseline.results) earlier[label(result)].push_back(&result);

  Regressions found;
  for (const Result& now : current.results) {
    auto& candidates = earlier[label(now)];
    if (candidates.empty()) {
      found.unmatched.push_back(label(now));
      continue;
    }
    const Result& before = extract_nearest(candidates, now);
    if (before.macs != now.macs) {
      throw InputError(std::format("--baseline: {} had {} MACs there and has {} now, so it is another layer",
                                   label(now), before.macs, now.macs));
    }
    if (!before.timing) continue;
    if (!now.timing) {
      found.slower.push_back(std::format("{}: no longer runs: {}", label(now), now.reason));
      continue;
    }
    const auto extra = static_cast<double>(now.timing->cycles - before.timing->cycles);
    if (const double slowdown = 100 * extra / static_cast<double>(before.timing->cycles); slowdown > percent) {
      found.slower.push_back(std::format("{}: {} cycles, {:.2f}% more than the baseline's {}", label(now),
                                         format_thousands(now.timing->cycles), slowdown,
                                         format_thousands(before.timing->cycles)));
    }
  }
  if (found.unmatched.size() == current.results.size())
    throw InputError("--baseline: it has no result with the layer, hardware and strategy of any in this run");
  return found;
}

}  // namespace tilebench
