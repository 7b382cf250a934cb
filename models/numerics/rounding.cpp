#include "models/numerics/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "models/base/random.hpp"
#include "models/numerics/small_float.hpp"

namespace tilebench {

Xoroshiro::Xoroshiro(std::uint64_t seed, std::uint64_t stream) {
  Random random(seed, stream);
  state_ = {random.next_bits(), random.next_bits() | 1};
}

double cast_to_device_half(double value) { return half_to_float(float_to_half(static_cast<float>(value))); }

bool is_accurate_when_cast(double value, DType from, DType to, double tolerance) {
  if (from == DType::fp16 && to == DType::fp32) return true;
  if (from != DType::fp32 || to != DType::fp16) {
    throw std::invalid_argument("accuracy is checked between fp32 and fp16, not from " + get_name(from) + " to " +
                                get_name(to));
  }
  const double given = static_cast<float>(value);
  return std::abs(cast_to_device_half(given) - given) < tolerance * std::abs(given);
}

Fp8Metadata::Fp8Metadata(DType format, int scale) : format_(format), scale_(scale) {
  if (!is_fp8(format)) throw std::invalid_argument(get_name(format) + " is not an fp8 format");
  if (scale < min_scale || scale > max_scale) throw std::invalid_argument("an fp8 scale lies in -32..31");
}

Fp8Metadata Fp8Metadata::from_byte(std::uint8_t byte) {
  return {(byte & 0x80) != 0 ? DType::fp8_143 : DType::fp8_152, (byte & 0x1F) - (byte & 0x20)};
}

std::uint8_t Fp8Metadata::to_byte() const {
  return static_cast<std::uint8_t>((format_ == DType::fp8_143 ? 0x80 : 0) | (scale_ & 0x3F));
}

std::uint8_t half_to_fp8(std::uint16_t half, Fp8Metadata metadata, Overflow overflow) {
  const float value = std::ldexp(half_to_float(half), -metadata.get_scale());
  // The largest code is odd, so a tie with the next step rounds up and overflows.
  const double largest = get_type_info(metadata.format()).largest;
  const double half_step = std::ldexp(1.0, std::ilogb(largest) - get_type_info(metadata.format()).precision);
  if (overflow == Overflow::nan && std::abs(value) >= largest + half_step) return fp8_nan;
  return float_to_fp8(metadata.format(), value);
}

std::uint16_t fp8_to_half(std::uint8_t code, Fp8Metadata metadata, Overflow overflow) {
  return narrow_to_half(std::ldexp(fp8_to_float(metadata.format(), code), metadata.get_scale()), overflow);
}

}  // namespace tilebench
