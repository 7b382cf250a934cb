#include "models/numerics/small_float.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tilebench {
namespace {

int get_fraction_bits(DType format) { return get_type_info(format).precision - 1; }
int get_min_exponent(DType format) { return std::ilogb(get_type_info(format).smallest_normal); }

}  // namespace

float fp8_to_float(DType format, std::uint8_t code) {
  if (code == fp8_nan) return std::numeric_limits<float>::quiet_NaN();
  const int bits = get_fraction_bits(format);
  const int binade = std::max(((code & 0x7F) >> bits) - 1, 0);
  const int steps = (code & 0x7F) - (binade << bits);
  const float magnitude = std::ldexp(static_cast<float>(steps), get_min_exponent(format) + binade - bits);
  return (code & 0x80) != 0 ? -magnitude : magnitude;
}

std::uint8_t float_to_fp8(DType format, float value) {
  if (!std::isfinite(value)) return fp8_nan;
  const int bits = get_fraction_bits(format);
  const int exponent = std::max(std::ilogb(value), get_min_exponent(format));
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), bits - exponent)));
  const int code = std::min(((exponent - get_min_exponent(format)) << bits) + steps, 0x7F);
  return static_cast<std::uint8_t>(code != 0 && value < 0 ? code | 0x80 : code);
}

float narrow_for_rounding(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const std::uint32_t toward_zero =
      std::bit_cast<std::uint32_t>(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0);
  return std::bit_cast<float>(toward_zero | 1U);
}

}  // namespace tilebench
