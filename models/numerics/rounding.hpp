// The IPU's rules for narrowing: arithmetic never yields an infinity, and rounding to half may be stochastic.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "models/numerics/small_float.hpp"

namespace tilebench {

enum class Overflow : std::uint8_t { saturate, nan };

/// The floating-point control bits of a tile, as they are at reset.
struct RoundingMode {
  Overflow overflow = Overflow::saturate;
  bool stochastic = false;

  bool operator==(const RoundingMode&) const = default;
};

/// xoroshiro128+, the family of generator that a worker has.
class Xoroshiro {
 public:
  explicit Xoroshiro(std::uint64_t seed, std::uint64_t stream = 0);

  std::uint64_t next_bits() {
    const auto [low, high] = state_;
    const std::uint64_t mixed = low ^ high;
    state_ = {std::rotl(low, 24) ^ mixed ^ (mixed << 16), std::rotl(mixed, 37)};
    return low + high;
  }

 private:
  std::array<std::uint64_t, 2> state_;
};

inline constexpr std::uint16_t half_sign = 0x8000;
inline constexpr std::uint16_t half_infinity = 0x7C00;
inline constexpr std::uint16_t half_nan = 0x7E00;

// These are inline and without branches, so that loops over them vectorize.

/// What the IPU stores for `value`, given the code of its rounded magnitude, which may have overflowed.
inline std::uint16_t clamp_to_finite_half(float value, std::uint32_t magnitude, Overflow overflow) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t code = (bits >> 16 & half_sign) | std::min<std::uint32_t>(magnitude, half_infinity - 1);
  const std::uint32_t first_nan = overflow == Overflow::nan ? half_infinity : ~0U;
  const std::uint32_t finite = magnitude >= first_nan ? half_nan : code;
  return static_cast<std::uint16_t>((bits & 0x7F800000U) == 0x7F800000U ? half_nan : finite);
}

/// Rounds to nearest even. An infinite input gives NaN.
inline std::uint16_t narrow_to_half(float value, Overflow overflow = Overflow::saturate) {
  return clamp_to_finite_half(value, float_to_half(value) & 0x7FFFU, overflow);
}

/// Adds `random` to the bits that are dropped, then truncates. Magnitudes under 2^-25 always give zero.
inline std::uint16_t narrow_to_half_stochastically(float value, std::uint32_t random,
                                                   Overflow overflow = Overflow::saturate) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const int exponent = static_cast<int>(bits >> 23 & 0xFF) - 127;
  const int dropped = 13 + std::clamp(-14 - exponent, 0, 11);
  const std::uint32_t significand = exponent < -25 ? 0 : (bits & 0x7FFFFFU) | 0x800000U;
  const std::uint32_t steps = (significand + (random & ((1U << dropped) - 1))) >> dropped;
  return clamp_to_finite_half(value, (static_cast<std::uint32_t>(std::max(exponent + 14, 0)) << 10) + steps, overflow);
}

/// What a half becomes on its way to the device: rounded to float, and then again to half.
double cast_to_device_half(double value);
/// From fp32 to fp16: whether the relative error is strictly under `tolerance`, so never for 0 or NaN.
/// From fp16 to fp32: always. Any other pair of types is a std::invalid_argument.
bool is_accurate_when_cast(double value, DType from, DType to, double tolerance);

/// An fp8 tensor's values are its codes times 2^scale.
class Fp8Metadata {
 public:
  static constexpr int min_scale = -32;
  static constexpr int max_scale = 31;

  /// A type that is not fp8, or a scale out of range, is a std::invalid_argument.
  Fp8Metadata(DType format, int scale);
  /// The format in the top bit (set for F143), and the scale in the low six.
  static Fp8Metadata from_byte(std::uint8_t byte);
  std::uint8_t to_byte() const;

  DType format() const { return format_; }
  int get_scale() const { return scale_; }
  bool operator==(const Fp8Metadata&) const = default;

 private:
  DType format_;
  int scale_;
};

/// Both scale first and round once. The hardware converts fp8 to and from half only.
std::uint8_t half_to_fp8(std::uint16_t half, Fp8Metadata metadata, Overflow overflow = Overflow::saturate);
std::uint16_t fp8_to_half(std::uint8_t code, Fp8Metadata metadata, Overflow overflow = Overflow::saturate);

}  // namespace tilebench
