
#include <algorithm>

#include "models/base/text.hpp"
#include "sim/output/table/results_table.hpp"

namespace tilebench {
namespace {

/// The best sparse plan against the dense one.
struct SparseDenseComparison {
  double speedup;
  /// The mean error of the sparse model against Bow silicon; unset for a machine without any measurement.
  std::optional<double> model_error;
  bool is_fitted;

  bool is_sparse_faster() const { return speedup > 1 + model_error.value_or(0); }
  /// The error is one-sided: the model underestimates sparse cycles, so it cannot overturn this result.
  bool is_dense_faster() const { return speedup < 1; }
};

std::optional<SparseDenseComparison> find_sparse_dense_pair(StrategyComparison comparison) {
  const auto best = [&](bool dense) {
    return std::ranges::find_if(comparison, [&](const Result& result) {
      return result.timing && result.status != Status::fail && (result.strategy == "dense") == dense;
    });
  };
  const auto sparse = best(false);
  const auto dense = best(true);
  if (sparse == comparison.end() || dense == comparison.end() || !dense->metadata.contains("dense_plan"))
    return std::nullopt;
  const auto error = sparse->metadata.find("model_error");
  return SparseDenseComparison{static_cast<double>(dense->timing->cycles) / static_cast<double>(sparse->timing->cycles),
                               error == sparse->metadata.end() ? std::nullopt : parse_real(error->second),
                               sparse->metadata.contains("fitted") && sparse->metadata.at("fitted") == "true"};
}

using Series = std::map<double, SparseDenseComparison>;

std::string format_break_even(const Series& by_density) {
  std::optional<double> pays_up_to;
  std::optional<double> loses_from;
  for (auto point = by_density.begin(); point != by_density.end() && !point->second.is_dense_faster(); ++point) {
    if (point->second.is_sparse_faster()) pays_up_to = point->first;
  }
  for (const auto& [density, margin] : by_density) {
    if (margin.is_dense_faster() && !loses_from) loses_from = density;
  }
  if (pays_up_to && loses_from)
    return std::format("sparse starts to pay at a density between {:.3g} and {:.3g}", *pays_up_to, *loses_from);
  if (const double highest = by_density.rbegin()->first; pays_up_to && *pays_up_to < highest) {
    return std::format(
        "sparse starts to pay at a density between {0:.3g} and {1:.3g} (too close to call above {0:.3g})", *pays_up_to,
        highest);
  }
  if (pays_up_to) return std::format("sparse pays up to a density of {:.3g} at least", *pays_up_to);
  if (loses_from)
    return std::format("dense wins from a density of {:.3g}, and sparse clearly wins at none that was tried",
                       *loses_from);
  return "too close to call at every density tried";
}

}  // namespace

std::string format_sparse_comparison(StrategyComparison comparison) {
  const auto margin = find_sparse_dense_pair(comparison);
  if (!margin) return "";
  if (margin->is_sparse_faster())
    return std::format("Pruning pays{}: sparse is {:.2f}x as fast as dense.",
                       margin->is_fitted ? " with a plan fitted to this pattern" : "", margin->speedup);
  if (margin->is_dense_faster())
    return std::format("Dense wins: it is {:.2f}x as fast as the best sparse plan.", 1 / margin->speedup);
  if (!margin->model_error) return "Sparse and dense take the same number of cycles.";
  return std::format(
      "Too close to call: sparse is {:.2f}x as fast as dense, but the sparse model is {:.0f}% too fast on "
      "average against Bow silicon, the only chip measured.",
      margin->speedup, 100 * *margin->model_error);
}

std::vector<std::string> format_break_even_densities(const std::vector<StrategyComparison>& comparisons) {
  std::vector<std::pair<std::string, Series>> all_series;
  for (const StrategyComparison& comparison : comparisons) {
    const auto margin = find_sparse_dense_pair(comparison);
    auto settings = comparison[0].settings;
    if (!margin || !settings.contains("density")) continue;
    const double density = Settings{{"density", settings.at("density")}}.get_double("density", 0, 0, 1);
    std::string label = comparison[0].hardware;
    for (const auto& [key, value] : settings) {
      if (key != "density" && key != "name" && key != "op" && key != "mode")
        label += std::format(", {} {}", key, value);
    }
    auto series = std::ranges::find(all_series, label, [](const auto& entry) { return entry.first; });
    if (series == all_series.end()) series = all_series.insert(series, {label, {}});
    series->second.emplace(density, *margin);
  }
  std::vector<std::string> lines;
  for (const auto& [label, series] : all_series) {
    if (series.size() > 1) lines.push_back(std::format("{}: {}.", label, format_break_even(series)));
  }
  return lines;
}

}  // namespace tilebench
