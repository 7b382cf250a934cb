// A strategy is a name ("split-k"), a name with a file ("kernel=my.c"), or a plan that fixes the keys that it names. A
// plan is "m=4,k=2,n=8" for all passes, "fwd:m=4,n=2/grad-input:n=8" for individual passes, or a mix. The steps of a
// pass have the labels "fwd.0:", "fwd.1:" and so on.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <array>

#include "kernels/ops/workload.hpp"
#include "models/base/settings.hpp"

namespace tilebench {

class Strategy {
 public:
  /// Validates the syntax only; the planners validate names and keys.
  explicit Strategy(std::string text);

  const std::string& get_text() const { return text_; }
  /// Empty for a plan.
  const std::string& get_name() const { return name_; }
  /// The FILE of "mapping=FILE" or "kernel=FILE".
  const std::string& get_file() const { return file_; }
  bool is_plan() const { return name_.empty(); }

  /// The keys that the plan fixes for the step with `label`: those for all passes, overridden by its pass's, then by
  /// its own.
  Settings get_fixed_keys(std::string_view label) const;
  /// A plan for the steps with these labels, with only the keys that differ from those for all passes.
  Strategy select_labeled_keys(const std::vector<std::string>& step_labels) const;
  /// True if the keys of any pass include `key`.
  bool has_key(std::string_view key) const;
  /// The labels that a plan names.
  std::vector<std::string> get_labels() const;
  /// For "split-mn", returns "mn": the dimensions that are split over tiles or cores.
  std::optional<std::string> get_split_dimensions() const;

 private:
  std::string text_;
  std::string name_;
  std::string file_;
  std::vector<std::pair<std::string, Settings>> parts_;
};

/// The dimensions that the split-* strategies distribute, one string for each strategy.
inline constexpr std::array<std::string_view, 5> split_dimension_sets{"m", "k", "n", "mn", "mkn"};

/// The label of matmuls[step] in plans: its pass, with ".N" if the pass has several steps.
std::string format_step_label(const Workload& workload, std::size_t step);

/// Joins (label, "m=4,k=2") pairs into a plan, without labels if all are the same.
std::string format_plan(const std::vector<std::pair<std::string, std::string>>& steps);

}  // namespace tilebench
