#include "testbench/check/error_bound.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/numerics/convert.hpp"

namespace tilebench {
namespace {

double get_unit_roundoff(const DTypeInfo& type, const CheckOptions& options) {
  return type.is_float ? std::ldexp(options.stochastic_rounding ? 2 : 1, -type.precision) : 0;
}

/// What one operation can lose near zero. The IPU flushes fp32 subnormals; fp16 keeps them everywhere.
double get_underflow_step(const DTypeInfo& type) {
  if (!type.is_float) return 0;
  return type.name == "fp16" ? std::ldexp(type.smallest_normal, 1 - type.precision) : type.smallest_normal;
}

}  // namespace

ErrorBound::ErrorBound(Index terms, DType partials, DType output, const CheckOptions& options)
    : partials_(get_type_info(partials)),
      output_(get_type_info(output)),
      saturates_(options.saturates && output == DType::fp16),
      overflow_gives_nan_(saturates_ && options.overflow_gives_nan) {
  const auto roundings = static_cast<double>(terms + 2);
  relative_ = std::expm1(
      std::min(roundings * get_unit_roundoff(partials_, options) + 3 * get_unit_roundoff(output_, options), 80.0));
  underflow_ = roundings * get_underflow_step(partials_) + 2 * get_underflow_step(output_);
}

bool ErrorBound::is_within_bound(double expected, double magnitude, double actual, double addend) const {
  if (std::isnan(expected)) return std::isnan(actual);
  // An infinite operand is NaN on the IPU. Elsewhere it may meet a narrow partial sum that overflowed the other way.
  if (std::isinf(expected))
    return std::isnan(actual) ? saturates_ || partials_.bytes < 4 : !saturates_ && actual == expected;
  if (magnitude > partials_.largest) return true;  // Some order of summing overflows, and then any value can result.
  const double bound = relative_ * magnitude + underflow_;
  if (std::abs(actual - expected) <= bound) return true;
  if (const double product = expected - addend;
      saturates_ && addend != 0 && std::abs(product) + bound > output_.largest) {
    const double clamped = std::copysign(output_.largest, product);
    if (overflow_gives_nan_ ? std::isnan(actual) : is_within_bound(clamped + addend, magnitude, actual)) return true;
  }
  const double overflowed = std::copysign(saturates_ ? output_.largest : INFINITY, expected);
  return std::abs(expected) + bound > output_.largest &&
         (overflow_gives_nan_ ? std::isnan(actual) : actual == overflowed);
}

std::optional<Mismatch> check_update(const ScaledAdd& step, const CheckOptions& options, const Tensors& before,
                                     const Tensors& after, bool exact) {
  const DType type = after[step.out].get_type();
  const ErrorBound bound(1, type, type, options);
  int exponent = 0;
  const bool scales_exactly = std::abs(std::frexp(step.scale, &exponent)) == 0.5 && exponent <= 1 && exponent > -14;
  // With an exact scale, results are multiples of it, which the type holds up to this size.
  const double exact_below =
      exact && scales_exactly ? std::ldexp(std::abs(step.scale), get_type_info(type).precision) : 0;
  const double scale_error = get_underflow_step(get_type_info(type)) * std::ldexp(1, get_type_info(type).precision);

  constexpr Index chunk = 1024;
  std::array<std::array<double, chunk>, 3> values{};
  const std::array sources{&before[step.base], &after[step.step], &after[step.out]};
  for (Index first = 0, size = after[step.out].size(); first < size; first += chunk) {
    const Index count = std::min(chunk, size - first);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      decode(type, &sources[i]->get_bytes()[first * get_element_bytes(type)], std::span(values[i]).first(count));
    }
    const auto& [base, gradient, actual] = values;
    for (Index i = 0; i < count; ++i) {
      const double expected = base[i] + step.scale * gradient[i];
      if (actual[i] == expected) continue;
      const double magnitude = std::abs(base[i]) + (std::abs(step.scale) + scale_error) * std::abs(gradient[i]);
      if (magnitude < exact_below || !bound.is_within_bound(expected, magnitude, actual[i]))
        return Mismatch{step.out, first + i, expected, actual[i]};
    }
  }
  return std::nullopt;
}

Mismatch make_dense_mismatch(const Workload& workload, std::size_t step, Index group, Index row, Index column,
                             double expected, double actual) {
  const Operand& c = workload.matmuls[step].c;
  return {
      c.tensor, c.view.find_element(group, row, column).value(), expected, actual, static_cast<int>(step), group, row,
      column};
}

Mismatch make_sparse_mismatch(const Workload& workload, std::size_t step, Index element, double expected,
                              double actual) {
  const SparseProduct& product = workload.sparse_products[step];
  const SparsePattern& pattern = *workload.pattern;
  Index rows = product.batch;
  Index line = 0;
  Index column = 0;
  if (product.kind == SparseProduct::ProductPass::weight_gradient) {
    rows = pattern.rows;
    line = std::ranges::upper_bound(pattern.row_starts, element) - pattern.row_starts.begin() - 1;
    column = pattern.column_of[element];
  } else {
    const Index width = product.kind == SparseProduct::ProductPass::forward ? pattern.rows : pattern.columns;
    line = element / width;
    column = element % width;
  }
  return {product.out, element, expected, actual, static_cast<int>(step), line / rows, line % rows, column};
}

}  // namespace tilebench
