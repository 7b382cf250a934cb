// Activations, arithmetic, casts and reductions. Each function has its ONNX name, in lower case with hyphens.
#pragma once

#include <optional>

#include "kernels/ops/shapes.hpp"

namespace tilebench {

/// The operands broadcast against each other.
struct ElementwiseOp {
  std::string_view name;  ///< The name of an ElementwiseFunction.
  int operand_count = 1;
  /// Set if the function has these parameters.
  std::optional<double> alpha{};
  std::optional<double> beta{};
};

struct ElementwiseFunction {
  enum class ResultType : std::uint8_t { first_operand, second_operand, boolean };

  ElementwiseOp defaults;
  /// Takes the operands, followed by the parameters. Null for an activation that backends take from a library.
  double (*formula)(double, double, double) = nullptr;
  ResultType result_type = ResultType::first_operand;  ///< A boolean is stored as uint8.
};

std::span<const ElementwiseFunction> list_elementwise_functions();
/// Null if there is no function with this name.
const ElementwiseFunction* find_elementwise_function(std::string_view name);
/// With default parameters. The function must exist.
ElementwiseOp make_elementwise_op(std::string_view name);

struct CastOp {
  DType type = DType::fp32;
  bool rounds = false;  ///< To an integer type: round to nearest even and saturate, rather than truncate.
};

struct ReductionFunction {
  std::string_view name;
  double identity;
  double (*accumulate)(double total, double value);
  double (*finalize)(double total, double count) = [](double total, double) { return total; };
};

std::span<const ReductionFunction> list_reduction_functions();
/// Null if there is no function with this name.
const ReductionFunction* find_reduction_function(std::string_view name);

struct ReduceOp {
  const ReductionFunction* function;
  std::vector<Index> axes;  ///< Empty for all axes.
  bool keep_dimensions = false;
};

/// The int64 index of the largest or smallest element along an axis.
struct ArgReduceOp {
  Index axis = 0;
  bool selects_largest = true;
  bool selects_last = false;  ///< Among equal elements.
  bool keep_dimensions = false;
};

Shape compute_reduced_shape(const Shape& shape, const std::vector<Index>& axes, bool keep_dimensions);

TensorTypes infer_types(const ElementwiseOp& op, const TensorTypes& inputs);
TensorTypes infer_types(const CastOp& op, const TensorTypes& inputs);
TensorTypes infer_types(const ReduceOp& op, const TensorTypes& inputs);
TensorTypes infer_types(const ArgReduceOp& op, const TensorTypes& inputs);

}  // namespace tilebench
