// Runs of halves to and from floats, with SIMD. The bits are those of the scalar functions on every CPU.
#pragma once

#include <cstddef>
#include <span>

#include "models/numerics/rounding.hpp"

namespace tilebench {

enum class HalfRules {
  ieee,
  saturating,  ///< The IPU's: an infinity becomes NaN in either direction, and overflow clamps.
};

void widen_halves(const std::byte* halves, std::span<float> values, HalfRules rules);
void narrow_halves(std::span<const float> values, std::byte* halves, HalfRules rules);
/// By the IPU's rules in any mode. Stochastic rounding draws once from `random` for every two values.
void narrow_halves_in_mode(std::span<const float> values, std::byte* halves, RoundingMode mode, Xoroshiro& random);

}  // namespace tilebench
