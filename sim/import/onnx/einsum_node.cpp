// Einsum, as transposes, reductions and one batched matmul for each operand after the first.

#include <algorithm>

#include "models/base/text.hpp"
#include "sim/import/onnx/translation.hpp"

namespace tilebench {
namespace {

/// A value with one label for each axis.
struct LabeledValue {
  Ref value;
  std::string labels;
};

/// Labels for the axes that an ellipsis covers, aligned at the last one.
constexpr std::string_view ellipsis_labels = "0123456789:;";

std::string expand_ellipsis(std::string term, std::size_t rank) {
  const std::size_t position = term.find("...");
  if (position == std::string::npos || rank + 3 < term.size()) return term;
  return term.replace(position, 3, ellipsis_labels.substr(ellipsis_labels.size() - (rank + 3 - term.size())));
}

std::string filter_labels(const std::string& labels, const std::string& others, bool is_in_others) {
  return labels | std::views::filter([&](char label) { return others.contains(label) == is_in_others; }) |
         std::ranges::to<std::string>();
}

class EinsumNode {
 public:
  explicit EinsumNode(Translation& translation) : t_(translation) {
    std::string equation = t_.node.get_string("equation", "");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    const std::vector<std::string> terms = split(equation.substr(0, arrow), ',');
    const Refs inputs = t_.get_inputs();
    if (terms.size() != inputs.size())
      throw InputError(
          std::format("the equation '{}' has {} terms for {} inputs", equation, terms.size(), inputs.size()));
    std::string all_labels;
    for (const auto& [term, input] : std::views::zip(terms, inputs)) {
      add_operand(term, input);
      all_labels += operands_.back().labels;
    }
    const std::string batch = filter_labels(std::string(ellipsis_labels), all_labels, true);
    if (arrow == std::string::npos) {
      output_ = batch;
      for (const char label : std::views::keys(sizes_)) {
        if (std::ranges::count(all_labels, label) == 1 && !batch.contains(label)) output_ += label;
      }
    } else {
      output_ = equation.substr(arrow + 2);
      if (const std::size_t position = output_.find("..."); position != std::string::npos)
        output_.replace(position, 3, batch);
    }
    if (!filter_labels(output_, all_labels, false).empty())
      throw InputError(std::format("the output of '{}' has a label that no input has", equation));
  }

  Ref translate() {
    LabeledValue result = operands_[0];
    for (std::size_t index = 1; index < operands_.size(); ++index) {
      std::string kept = output_;
      for (const LabeledValue& later : std::span(operands_).subspan(index + 1)) kept += later.labels;
      result = contract(result, operands_[index], kept, operands_.size() > 2 ? std::format(".{}", index) : "");
    }
    return arrange_axes(result, output_);
  }

 private:
  void add_operand(const std::string& term, const Ref& input) {
    const std::string labels = expand_ellipsis(term, input.shape.size());
    if (labels.size() != input.shape.size())
      throw InputError(std::format("the term '{}' does not match the shape {}", term, format_shape(input.shape)));
    for (const auto& [label, size] : std::views::zip(labels, input.shape)) {
      if (std::ranges::count(labels, label) > 1) throw Unsupported("it takes a diagonal");
      if (Index& known = sizes_.try_emplace(label, size).first->second; known == 1) known = size;
    }
    operands_.push_back({input, labels});
  }

  Shape get_shape(const std::string& labels) const {
    return labels | std::views::transform([&](char label) { return sizes_.at(label); }) | std::ranges::to<Shape>();
  }

  /// Broadcasts, sums over the axes that `labels` lacks, and orders the others like `labels`.
  Ref arrange_axes(const LabeledValue& operand, const std::string& labels) {
    const auto find_axes = [](const std::string& selected, const std::string& all) {
      std::vector<Index> axes;
      for (const char label : selected) axes.push_back(static_cast<Index>(all.find(label)));
      return axes;
    };
    Ref value = operand.value;
    if (const Shape shape = get_shape(operand.labels); shape != value.shape)
      value = t_.add_host_node(ExpandOp{shape}, {value});
    if (const auto summed = find_axes(filter_labels(operand.labels, labels, false), operand.labels); !summed.empty())
      value = t_.add_host_node(ReduceOp{find_reduction_function("reduce-sum"), summed}, {value});
    const std::string remaining = filter_labels(operand.labels, labels, true);
    return remaining == labels ? value : t_.add_host_node(TransposeOp{find_axes(labels, remaining)}, {value});
  }

  LabeledValue contract(const LabeledValue& left, const LabeledValue& right, const std::string& kept,
                        const std::string& name_suffix) {
    const std::string common = filter_labels(left.labels, right.labels, true);
    const std::string g = filter_labels(common, kept, true);
    const std::string k = filter_labels(common, kept, false);
    const std::string m = filter_labels(filter_labels(left.labels, common, false), kept, true);
    const std::string n = filter_labels(filter_labels(right.labels, common, false), kept, true);
    const auto to_matrices = [&](const LabeledValue& operand, const std::string& rows, const std::string& columns) {
      return t_.reshape(
          arrange_axes(operand, g + rows + columns),
          {count_elements(get_shape(g)), count_elements(get_shape(rows)), count_elements(get_shape(columns))});
    };
    // The order in which the right operand is stored needs no transpose on the host.
    const bool transpose_w = right.labels == g + n + k;
    const Ref x = to_matrices(left, m, k);
    const Ref w = transpose_w ? to_matrices(right, n, k) : to_matrices(right, k, n);
    const Ref y = t_.add_product(BatchMatmulLayer{x.shape, w.shape, false, transpose_w}, x, w, {}, name_suffix);
    return {t_.reshape(y, get_shape(g + m + n)), g + m + n};
  }

  Translation& t_;
  std::vector<LabeledValue> operands_;
  std::map<char, Index> sizes_;
  std::string output_;
};

}  // namespace

Refs translate_einsum(Translation& translation) { return {EinsumNode(translation).translate()}; }

}  // namespace tilebench
