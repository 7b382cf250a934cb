// Runs of stored elements to and from host numbers.
#pragma once

#include <cstddef>
#include <span>

#include "models/numerics/dtype.hpp"

namespace tilebench {

/// Reads values.size() elements of `type`.
void decode(DType type, const std::byte* elements, std::span<float> values);
void decode(DType type, const std::byte* elements, std::span<double> values);

/// Rounds once, to nearest even. Floats overflow as small_float.hpp has it; integers saturate, and NaN gives 0.
void encode(DType type, std::span<const float> values, std::byte* elements);
void encode(DType type, std::span<const double> values, std::byte* elements);

}  // namespace tilebench
