// IEEE 754 arithmetic as RISC-V has it, for fp32, fp16 and bf16: five rounding modes, the flags, canonical NaNs.
//
// Operands are widened to double, where a product is exact and the error of a sum can be recovered, and the result is
// rounded once. The host's own rounding mode and flags play no part, so results are the same on every CPU.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "models/numerics/small_float.hpp"

namespace tilebench::pulp::fp {

using FloatBits = std::uint32_t;

enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up, nearest_away };

inline constexpr FloatBits inexact = 1;
inline constexpr FloatBits underflow = 2;
inline constexpr FloatBits overflow = 4;
inline constexpr FloatBits divide_by_zero = 8;
inline constexpr FloatBits invalid = 16;

struct Environment {
  FloatBits& flags;
  Rounding rounding;
};

/// A value is its code in the low bits of a word. Higher bits of an operand are ignored.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  constexpr int get_bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr FloatBits get_sign() const { return 1U << (exponent_bits + fraction_bits); }
  constexpr FloatBits get_magnitude(FloatBits code) const { return code & (get_sign() - 1); }
  constexpr FloatBits get_smallest_normal() const { return 1U << fraction_bits; }
  /// The difference between the exponent biases of double and this format, in the position of this format's exponent
  /// field.
  constexpr std::uint64_t rebias() const { return static_cast<std::uint64_t>(1023 - get_bias()) << fraction_bits; }
  constexpr FloatBits get_infinity() const { return get_sign() - get_smallest_normal(); }
  constexpr FloatBits get_canonical_nan() const { return get_infinity() | get_smallest_normal() >> 1; }
  constexpr bool is_nan(FloatBits code) const { return get_magnitude(code) > get_infinity(); }
  constexpr bool is_signaling(FloatBits code) const {
    return is_nan(code) && get_magnitude(code) < get_canonical_nan();
  }
  constexpr bool operator==(const FloatFormat&) const = default;
};

inline constexpr FloatFormat single{8, 23};
inline constexpr FloatFormat half{5, 10};
inline constexpr FloatFormat bfloat{8, 7};

inline double widen(FloatFormat format, FloatBits code) {
  if (format == single) return std::bit_cast<float>(code);
  const auto low = static_cast<std::uint16_t>(code);
  return format == half ? half_to_float(low) : bfloat_to_float(low);
}

/// `value` is exact, or rounded to odd. It is not a NaN.
FloatBits round(FloatFormat format, double value, Environment environment);

/// a * b + c, where a and b have the format `factors`.
[[gnu::cold]] FloatBits multiply_add_slow(FloatFormat factors, FloatFormat result, FloatBits a, FloatBits b,
                                          FloatBits c, FloatBits& flags, Rounding rounding);

template <int count, class Code>
Code drop_to_nearest(Code code) {
  return (code + ((std::uint64_t{1} << (count - 1)) - 1) + (code >> count & 1U)) >> count;
}

/// True if the double `sum` rounds to nearest as the exact product + addend does, and raises no flag but inexact, which
/// is then added to `flags`.
template <FloatFormat result>
[[gnu::always_inline]] inline bool has_fast_rounding(double product, double addend, double sum, FloatBits& flags) {
  constexpr int dropped = 52 - result.fraction_bits;
  constexpr std::uint64_t half_unit = std::uint64_t{1} << (dropped - 1);
  constexpr std::uint64_t min = (result.rebias() + result.get_smallest_normal()) << dropped;
  constexpr std::uint64_t max = (result.rebias() + result.get_infinity() - 1) << dropped;

  const auto code = std::bit_cast<std::uint64_t>(sum);
  const std::uint64_t magnitude = code << 1 >> 1;
  if (magnitude - 1 < min - 1 || magnitude > max) [[unlikely]]
    return false;
  // A sum that was rounded on to a tie, or on to a value of the format, would mislead a second rounding.
  if (code % half_unit == 0 && (sum - product != addend || sum - addend != product)) [[unlikely]]
    return false;
  flags |= code % (2 * half_unit) != 0 ? inexact : 0;
  return true;
}

/// multiply_add_slow with a fast path for round-to-nearest and a result that is zero or far from the range limits.
template <FloatFormat factors, FloatFormat result = factors>
[[gnu::always_inline]] inline FloatBits fused_multiply_add(Environment environment, FloatBits a, FloatBits b,
                                                           FloatBits c) {
  const double product = widen(factors, a) * widen(factors, b);
  const double addend = widen(result, c);
  const double sum = product + addend;
  if (environment.rounding != Rounding::nearest_even ||
      !has_fast_rounding<result>(product, addend, sum, environment.flags)) [[unlikely]]
    return multiply_add_slow(factors, result, a, b, c, environment.flags, environment.rounding);
  if constexpr (result == single) return std::bit_cast<FloatBits>(static_cast<float>(sum));
  const auto code = std::bit_cast<std::uint64_t>(sum);
  const std::uint64_t rounded = drop_to_nearest<52 - result.fraction_bits>(code << 1 >> 1);
  return static_cast<FloatBits>(std::max(rounded, result.rebias()) - result.rebias()) |
         static_cast<FloatBits>(code >> 63) * result.get_sign();
}

template <FloatFormat format>
FloatBits add(Environment environment, FloatBits a, FloatBits b) {
  return fused_multiply_add<format>(environment, a, static_cast<FloatBits>(format.get_bias()) << format.fraction_bits,
                                    b);
}

template <FloatFormat factors, FloatFormat result = factors>
FloatBits multiply(Environment environment, FloatBits a, FloatBits b) {
  // Adding a zero of the product's own sign changes nothing in any rounding mode.
  return fused_multiply_add<factors, result>(environment, a, b,
                                             ((a ^ b) & factors.get_sign()) != 0 ? result.get_sign() : 0);
}

FloatBits divide(FloatFormat format, Environment environment, FloatBits a, FloatBits b);
FloatBits compute_square_root(FloatFormat format, Environment environment, FloatBits a);
/// Cycles from the start of the CV32E40P's divider to its result.
int compute_divide_latency(FloatFormat format, FloatBits a, FloatBits b);
int compute_square_root_latency(FloatFormat format, FloatBits a);

FloatBits convert(FloatFormat from, FloatFormat to, Environment environment, FloatBits a);
/// Saturates to the given integer range.
FloatBits to_integer(FloatFormat format, Environment environment, FloatBits a, std::int64_t min, std::int64_t max);

enum class FloatComparison : std::uint8_t { less_or_equal, less, equal, unequal, greater_or_equal, greater };
bool compare(FloatFormat format, Environment environment, FloatComparison comparison, FloatBits a, FloatBits b);
FloatBits select_extremum(FloatFormat format, Environment environment, bool largest, FloatBits a, FloatBits b);
FloatBits classify(FloatFormat format, FloatBits a);

}  // namespace tilebench::pulp::fp
