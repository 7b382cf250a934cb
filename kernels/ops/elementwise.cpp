#include "kernels/ops/elementwise.hpp"

#include <cmath>
#include <format>
#include <limits>

namespace tilebench {
namespace {

using ResultType = ElementwiseFunction::ResultType;

constexpr ElementwiseFunction define_function(ElementwiseOp defaults, double (*formula)(double, double, double),
                                              ResultType result_type = ResultType::first_operand) {
  return {defaults, formula, result_type};
}

constexpr double from_bool(bool value) { return value ? 1 : 0; }

// These propagate a NaN. std::max and oneDNN's relu drop it, which would hide an overflow in an earlier layer.
double compute_max(double x, double y) { return std::isnan(x) || x > y ? x : y; }
double compute_min(double x, double y) { return std::isnan(x) || x < y ? x : y; }

constexpr std::array functions{
    define_function({"relu"}, [](double x, double, double) { return compute_max(x, 0); }),
    ElementwiseFunction{{"leaky-relu", 1, 0.01}},
    ElementwiseFunction{{"elu", 1, 1.0}},
    ElementwiseFunction{{"gelu"}},
    ElementwiseFunction{{"fast-gelu"}},
    ElementwiseFunction{{"sigmoid"}},
    ElementwiseFunction{{"tanh"}},
    ElementwiseFunction{{"swish", 1, 1.0}},
    ElementwiseFunction{{"hard-swish"}},
    ElementwiseFunction{{"mish"}},
    ElementwiseFunction{{"softplus"}},
    define_function({"hard-sigmoid", 1, 0.2, 0.5},
                    [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }),
    define_function({"selu", 1, 1.67326319217681884765625, 1.05070102214813232421875},
                    [](double x, double a, double b) { return b * (x > 0 ? x : a * std::expm1(x)); }),
    define_function({"celu", 1, 1.0}, [](double x, double a, double) { return x > 0 ? x : a * std::expm1(x / a); }),
    define_function({"thresholded-relu", 1, 1.0}, [](double x, double a, double) { return x > a ? x : 0; }),
    define_function({"softsign"}, [](double x, double, double) { return x / (1 + std::abs(x)); }),
    define_function({"prelu", 2}, [](double x, double slope, double) { return x < 0 ? slope * x : x; }),
    define_function({"abs"}, [](double x, double, double) { return std::abs(x); }),
    define_function({"neg"}, [](double x, double, double) { return -x; }),
    define_function({"sign"},
                    [](double x, double, double) { return std::isnan(x) ? x : from_bool(x > 0) - from_bool(x < 0); }),
    define_function({"reciprocal"}, [](double x, double, double) { return 1 / x; }),
    define_function({"sqrt"}, [](double x, double, double) { return std::sqrt(x); }),
    define_function({"exp"}, [](double x, double, double) { return std::exp(x); }),
    define_function({"log"}, [](double x, double, double) { return std::log(x); }),
    define_function({"erf"}, [](double x, double, double) { return std::erf(x); }),
    define_function({"sin"}, [](double x, double, double) { return std::sin(x); }),
    define_function({"cos"}, [](double x, double, double) { return std::cos(x); }),
    define_function({"tan"}, [](double x, double, double) { return std::tan(x); }),
    define_function({"asin"}, [](double x, double, double) { return std::asin(x); }),
    define_function({"acos"}, [](double x, double, double) { return std::acos(x); }),
    define_function({"atan"}, [](double x, double, double) { return std::atan(x); }),
    define_function({"sinh"}, [](double x, double, double) { return std::sinh(x); }),
    define_function({"cosh"}, [](double x, double, double) { return std::cosh(x); }),
    define_function({"asinh"}, [](double x, double, double) { return std::asinh(x); }),
    define_function({"acosh"}, [](double x, double, double) { return std::acosh(x); }),
    define_function({"atanh"}, [](double x, double, double) { return std::atanh(x); }),
    define_function({"floor"}, [](double x, double, double) { return std::floor(x); }),
    define_function({"ceil"}, [](double x, double, double) { return std::ceil(x); }),
    define_function({"round"}, [](double x, double, double) { return std::nearbyint(x); }),
    define_function({"add", 2}, [](double x, double y, double) { return x + y; }),
    define_function({"sub", 2}, [](double x, double y, double) { return x - y; }),
    define_function({"mul", 2}, [](double x, double y, double) { return x * y; }),
    define_function({"div", 2}, [](double x, double y, double) { return x / y; }),
    define_function({"pow", 2}, [](double x, double y, double) { return y == 2 ? x * x : std::pow(x, y); }),
    define_function({"mod", 2}, [](double x, double y, double) { return x - y * std::floor(x / y); }),
    define_function({"fmod", 2}, [](double x, double y, double) { return std::fmod(x, y); }),
    define_function({"max", 2}, [](double x, double y, double) { return compute_max(x, y); }),
    define_function({"min", 2}, [](double x, double y, double) { return compute_min(x, y); }),
    define_function({"clip", 3}, [](double x, double low, double high) { return std::min(std::max(x, low), high); }),
    define_function(
        {"where", 3}, [](double condition, double x, double y) { return condition != 0 ? x : y; },
        ResultType::second_operand),
    define_function(
        {"equal", 2}, [](double x, double y, double) { return from_bool(x == y); }, ResultType::boolean),
    define_function(
        {"less", 2}, [](double x, double y, double) { return from_bool(x < y); }, ResultType::boolean),
    define_function(
        {"less-or-equal", 2}, [](double x, double y, double) { return from_bool(x <= y); }, ResultType::boolean),
    define_function(
        {"greater", 2}, [](double x, double y, double) { return from_bool(x > y); }, ResultType::boolean),
    define_function(
        {"greater-or-equal", 2}, [](double x, double y, double) { return from_bool(x >= y); }, ResultType::boolean),
    define_function(
        {"not"}, [](double x, double, double) { return from_bool(x == 0); }, ResultType::boolean),
    define_function(
        {"and", 2}, [](double x, double y, double) { return from_bool(x != 0 && y != 0); }, ResultType::boolean),
    define_function(
        {"or", 2}, [](double x, double y, double) { return from_bool(x != 0 || y != 0); }, ResultType::boolean),
    define_function(
        {"xor", 2}, [](double x, double y, double) { return from_bool((x != 0) != (y != 0)); }, ResultType::boolean),
};

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double add_value(double total, double value) { return total + value; }
constexpr double add_square(double total, double value) { return total + value * value; }

/// log(exp(total) + exp(value)), without overflow.
double add_logarithms(double total, double value) {
  const double larger = compute_max(total, value);
  return std::isfinite(larger) ? larger + std::log1p(std::exp(-std::abs(total - value))) : larger;
}

constexpr std::array reductions{
    ReductionFunction{"reduce-sum", 0, add_value},
    ReductionFunction{"reduce-mean", 0, add_value, [](double total, double count) { return total / count; }},
    ReductionFunction{"reduce-max", -infinity, compute_max},
    ReductionFunction{"reduce-min", infinity, compute_min},
    ReductionFunction{"reduce-prod", 1, [](double total, double value) { return total * value; }},
    ReductionFunction{"reduce-sum-square", 0, add_square},
    ReductionFunction{"reduce-log-sum", 0, add_value, [](double total, double) { return std::log(total); }},
    ReductionFunction{"reduce-log-sum-exp", -infinity, add_logarithms},
    ReductionFunction{"reduce-l1", 0, [](double total, double value) { return total + std::abs(value); }},
    ReductionFunction{"reduce-l2", 0, add_square, [](double total, double) { return std::sqrt(total); }},
};

}  // namespace

std::span<const ElementwiseFunction> list_elementwise_functions() { return functions; }

const ElementwiseFunction* find_elementwise_function(std::string_view name) {
  const auto* const function = std::ranges::find(functions, name, [](const auto& each) { return each.defaults.name; });
  return function == functions.end() ? nullptr : function;
}

ElementwiseOp make_elementwise_op(std::string_view name) {
  const ElementwiseFunction* function = find_elementwise_function(name);
  if (function == nullptr) throw std::invalid_argument(std::format("'{}' is not an element-wise op", name));
  return function->defaults;
}

std::span<const ReductionFunction> list_reduction_functions() { return reductions; }

const ReductionFunction* find_reduction_function(std::string_view name) {
  const auto* const function = std::ranges::find(reductions, name, &ReductionFunction::name);
  return function == reductions.end() ? nullptr : function;
}

Shape compute_reduced_shape(const Shape& shape, const std::vector<Index>& axes, bool keep_dimensions) {
  constexpr Index dropped = -1;
  Shape result = axes.empty() ? Shape(shape.size(), keep_dimensions ? 1 : dropped) : shape;
  for (const Index axis : axes) result[resolve_axis(axis, shape.size())] = keep_dimensions ? 1 : dropped;
  std::erase(result, dropped);
  return result;
}

TensorTypes infer_types(const ElementwiseOp& op, const TensorTypes& inputs) {
  if (std::ssize(inputs) != op.operand_count)
    throw InputError(std::format("{} takes {} operands, not {}", op.name, op.operand_count, inputs.size()));
  const ResultType rule = find_elementwise_function(op.name)->result_type;
  TensorType output{rule == ResultType::boolean ? DType::uint8
                                                : inputs[rule == ResultType::second_operand ? 1 : 0].type};
  for (const TensorType& input : inputs) output.shape = broadcast_shape(output.shape, input.shape);
  return {output};
}

TensorTypes infer_types(const CastOp& op, const TensorTypes& inputs) { return {{op.type, inputs.at(0).shape}}; }

TensorTypes infer_types(const ReduceOp& op, const TensorTypes& inputs) {
  return {{inputs.at(0).type, compute_reduced_shape(inputs[0].shape, op.axes, op.keep_dimensions)}};
}

TensorTypes infer_types(const ArgReduceOp& op, const TensorTypes& inputs) {
  return {{DType::int64, compute_reduced_shape(inputs.at(0).shape, {op.axis}, op.keep_dimensions)}};
}

}  // namespace tilebench
