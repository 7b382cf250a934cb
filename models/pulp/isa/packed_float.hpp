// The two packed operations that dominate matmul kernels, computed on both lanes at once. Uncommon cases call
// multiply_add_slow for each lane.
#pragma once

#include "models/pulp/isa/soft_float.hpp"

namespace tilebench::pulp::fp {

template <class Element, int count>
using FloatVector [[gnu::vector_size(count * sizeof(Element))]] = Element;
using Pair = FloatVector<double, 2>;

// A lane that is shifted into a float, with no change to its exponent, is its value over `scale`, even if subnormal.
template <FloatFormat format>
inline constexpr int lane_shift = single.exponent_bits - format.exponent_bits;
template <FloatFormat format>
inline constexpr double scale = format == half ? 0x1p112 : 1;

/// Nonzero if a lane is an infinity or a NaN.
template <FloatFormat format>
constexpr FloatBits find_special_lanes(FloatBits pair) {
  return ((pair & format.get_infinity() * 0x10001U) + format.get_smallest_normal() * 0x10001U) & 0x80008000U;
}

/// Finite lanes, over `scale`.
template <FloatFormat format>
Pair widen_pair(FloatBits pair) {
  const auto lanes = std::bit_cast<FloatVector<std::uint16_t, 2>>(pair);
  const auto raised =
      std::bit_cast<FloatVector<std::int32_t, 2>>(__builtin_shufflevector(decltype(lanes){}, lanes, 0, 2, 0, 3));
  constexpr auto kept = static_cast<std::int32_t>(single.get_sign() | 0x7FFF0000U >> lane_shift<format>);
  return __builtin_convertvector(std::bit_cast<FloatVector<float, 2>>(raised >> lane_shift<format> & kept), Pair);
}

/// Both lanes must be exactly representable in `format`.
template <FloatFormat format>
FloatBits narrow_pair(Pair pair) {
  const auto codes = std::bit_cast<std::uint64_t>(__builtin_convertvector(pair, FloatVector<float, 2>));
  const std::uint64_t raised = codes << lane_shift<format> | (codes & 0x8000000080000000U);
  return static_cast<FloatBits>(raised >> 16 & 0xFFFFU) | static_cast<FloatBits>(raised >> 48 << 16);
}

template <class Mask>
bool has_any_lane(Mask mask) {
  return (mask[0] | mask[1]) != 0;
}

/// True if both sums are exact, and are zero or normal when `result` has them times its scale.
template <FloatFormat result>
bool are_normal(Pair product, Pair addend, Pair sum) {
  constexpr double min = 0x1p-126;
  constexpr double max =
      std::bit_cast<float>((result.get_infinity() - 1) << (single.fraction_bits - result.fraction_bits));
  const Pair size = std::bit_cast<Pair>(std::bit_cast<FloatVector<std::uint64_t, 2>>(sum) << 1 >> 1);
  return !has_any_lane((sum - product != addend) | (sum - addend != product) | (size > max) |
                       ((size < min) & (size != 0)));
}

/// a * b + c in each lane.
template <FloatFormat format>
[[gnu::always_inline]] inline FloatBits multiply_add_pairs(Environment environment, FloatBits a, FloatBits b,
                                                           FloatBits c) {
  const Pair product = widen_pair<format>(a) * widen_pair<format>(b) * scale<format>;
  const Pair addend = widen_pair<format>(c);
  const Pair sum = product + addend;
  if (!are_normal<format>(product, addend, sum) || environment.rounding != Rounding::nearest_even ||
      (find_special_lanes<format>(a) | find_special_lanes<format>(b) | find_special_lanes<format>(c)) != 0) [[unlikely]]
    return multiply_add_slow(format, format, a, b, c, environment.flags, environment.rounding) |
           multiply_add_slow(format, format, a >> 16, b >> 16, c >> 16, environment.flags, environment.rounding) << 16;

  constexpr int dropped = 52 - format.fraction_bits;
  const auto rounded =
      std::bit_cast<Pair>(drop_to_nearest<dropped>(std::bit_cast<FloatVector<std::uint64_t, 2>>(sum)) << dropped);
  environment.flags |= has_any_lane(rounded != sum) ? inexact : 0;
  return narrow_pair<format>(rounded);
}

/// The fp32 c plus the product of the low lanes, rounded, plus that of the high lanes, rounded.
template <FloatFormat format>
[[gnu::always_inline]] inline FloatBits compute_pair_dot_product(Environment environment, FloatBits a, FloatBits b,
                                                                 FloatBits c) {
  const Pair product = widen_pair<format>(a) * widen_pair<format>(b) * (scale<format> * scale<format>);
  const Pair addend{widen(single, c), static_cast<float>(product[0] + widen(single, c))};
  const Pair sum = product + addend;
  if (!are_normal<single>(product, addend, sum) || environment.rounding != Rounding::nearest_even ||
      (find_special_lanes<format>(a) | find_special_lanes<format>(b)) != 0) [[unlikely]] {
    const FloatBits low = multiply_add_slow(format, single, a, b, c, environment.flags, environment.rounding);
    return multiply_add_slow(format, single, a >> 16, b >> 16, low, environment.flags, environment.rounding);
  }
  const auto codes = std::bit_cast<FloatVector<std::uint64_t, 2>>(sum);
  environment.flags |= (codes[0] | codes[1]) % (1U << (52 - single.fraction_bits)) != 0 ? inexact : 0;
  return std::bit_cast<FloatBits>(static_cast<float>(sum[1]));
}

}  // namespace tilebench::pulp::fp
