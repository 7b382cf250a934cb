#pragma once

#include <cstdint>

#include "models/base/errors.hpp"

namespace tilebench {

/// Sizes, offsets and counts.
using Index = std::int64_t;
using Cycles = std::int64_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index grain) { return ceil_div(value, grain) * grain; }
constexpr Index round_down(Index value, Index grain) { return value / grain * grain; }

/// Overflow-checked multiplication, for sizes from user input.
inline Index multiply_checked(Index left, Index right) {
  Index product = 0;
  if (__builtin_mul_overflow(left, right, &product))
    throw InputError("the sizes in a shape multiply to more than 2^63");
  return product;
}

}  // namespace tilebench
