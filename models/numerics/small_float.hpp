// The formats narrower than fp32, as bit codes. Rounding is to nearest, ties to even.
#pragma once

#include <bit>
#include <cstdint>

#include "models/numerics/dtype.hpp"

namespace tilebench {

inline float half_to_float(std::uint16_t code) {
  const std::uint32_t magnitude = (code & 0x7FFFU) << 13;
  const std::uint32_t finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  return std::bit_cast<float>((magnitude >= 0x0F800000U ? magnitude | 0x7F800000U : finite) | (code & 0x8000U) << 16);
}

/// IEEE 754: overflow gives infinity.
inline std::uint16_t float_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  // Adding 0.5 leaves a subnormal's code, rounded by the host, in the low bits.
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
  const std::uint32_t normal = (magnitude - 0x38000000U + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
  const std::uint32_t special = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  const std::uint32_t finite = magnitude < 0x38800000U ? subnormal : normal;
  return static_cast<std::uint16_t>((magnitude >= 0x47800000U ? special : finite) | (bits >> 16 & 0x8000U));
}

inline float bfloat_to_float(std::uint16_t code) { return std::bit_cast<float>(std::uint32_t{code} << 16); }

inline std::uint16_t float_to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return 0x7FC0;
  return static_cast<std::uint16_t>((bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

/// The IPU's fp8 has one error code, no infinity and no negative zero.
inline constexpr std::uint8_t fp8_nan = 0x80;

float fp8_to_float(DType format, std::uint8_t code);
/// Overflow saturates; an infinity or NaN gives the error code.
std::uint8_t float_to_fp8(DType format, float value);

/// Rounds to odd, so that rounding the result again to a narrower format is the same as rounding once.
float narrow_for_rounding(double value);

}  // namespace tilebench
