#pragma once

#include "kernels/ops/workload.hpp"

namespace tilebench {

/// Converts a user's tensor to the type and shape of `expected`. With `given_scale`, an int8 or fp8 value v represents
/// v * given_scale. A wrong shape or an unrepresentable value is an InputError that starts with `origin`.
Tensor convert_input(const Tensor& given, const TensorInfo& expected, std::optional<double> given_scale,
                     const std::string& origin);

/// The number of finite elements of `given` that convert_input clips to the range of an int8 or fp8 `type`.
Index count_clipped_values(const Tensor& given, DType type, std::optional<double> given_scale);

}  // namespace tilebench
