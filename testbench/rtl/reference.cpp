#include "testbench/rtl/reference.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace tilebench::engine {
namespace {

constexpr float smallest_normal_half = 0x1p-14F;
constexpr double half_overflow = 65520;

std::uint32_t encode_half(float value, ArithmeticEvents& events) {
  if (std::isnan(value)) return 0x7E00;
  const std::uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::fabs(value);
  if (magnitude >= half_overflow) {
    events.store_overflow |= std::isfinite(value);
    return sign | 0x7C00;
  }
  const int exponent = magnitude < smallest_normal_half ? -14 : std::ilogb(magnitude);
  const double units = std::ldexp(magnitude, 10 - exponent);
  const auto rounded = static_cast<std::uint32_t>(std::nearbyint(units));
  events.store_tie |= units - std::floor(units) == 0.5;
  events.store_subnormal |= rounded != 0 && rounded < 1024;
  return sign | ((exponent + 14) * 1024 + rounded);
}

float multiply_add_step(float a, float b, float sum, ArithmeticEvents& events) {
  const float result = std::fma(a, b, sum);
  const bool nan_operand = std::isnan(a) || std::isnan(b);
  events.nan_operand |= nan_operand;
  events.invalid |= std::isnan(result) && !nan_operand && !std::isnan(sum);
  events.infinity |= std::isinf(result);
  events.subnormal_operand |= a != 0 && std::fabs(a) < smallest_normal_half;
  events.subnormal_addend |= std::fpclassify(result) == FP_SUBNORMAL;
  events.cancellation |= result == 0 && sum != 0;
  events.negative_zero |= result == 0 && std::signbit(result);
  // A tie has exactly the first of the bits that a double has beyond a float.
  events.tie |= (std::bit_cast<std::uint64_t>(double{a} * b + sum) & 0x1FFFFFFF) == 0x10000000;
  return result;
}

template <class Decode>
auto decode_matrix(const JobPlacement& matrix, const BenchMemory& memory, Decode decode) {
  std::vector<decltype(decode(0U))> values;
  values.reserve(std::size_t{matrix.rows} * matrix.columns);
  for (std::uint32_t row = 0; row < matrix.rows; ++row)
    for (std::uint32_t column = 0; column < matrix.columns; ++column)
      values.push_back(decode(memory.get(matrix.get_address(row, column), matrix.size)));
  return values;
}

void multiply_halves(const EngineJob& job, const BenchMemory& memory, Expectation& result) {
  const auto a = decode_matrix(get_a(job), memory, decode_half), b = decode_matrix(get_b(job), memory, decode_half);
  const bool half_addend = job.has(ENGINE_ACCUMULATE) && job.get_d_bytes() == 2;
  for (std::size_t at = 0; at < result.c.size(); ++at) {
    float sum = half_addend ? decode_half(result.c[at]) : std::bit_cast<float>(result.c[at]);
    for (std::size_t k = 0; k < job.k; ++k)
      sum = multiply_add_step(a[at / job.n * job.k + k], b[k * job.n + at % job.n], sum, result.events);
    const std::uint32_t wide = std::isnan(sum) ? 0x7FC00000 : std::bit_cast<std::uint32_t>(sum);
    result.c[at] = job.get_c_bytes() == 2 ? encode_half(sum, result.events) : wide;
  }
}

void multiply_bytes(const EngineJob& job, const BenchMemory& memory, Expectation& result) {
  const auto byte_value = [](std::uint32_t code) { return code < 128 ? Index{code} : Index{code} - 256; };
  const auto a = decode_matrix(get_a(job), memory, byte_value), b = decode_matrix(get_b(job), memory, byte_value);
  for (std::size_t at = 0; at < result.c.size(); ++at) {
    Index sum = static_cast<std::int32_t>(result.c[at]);
    for (std::size_t k = 0; k < job.k; ++k) {
      const Index product = a[at / job.n * job.k + k] * b[k * job.n + at % job.n];
      result.events.int8_minimum |= product == 128 * 128;
      sum += product;
    }
    result.events.int32_wrap |= sum != static_cast<std::int32_t>(sum);
    result.c[at] = static_cast<std::uint32_t>(sum);
  }
}

}  // namespace

float decode_half(std::uint32_t code) {
  const int exponent = static_cast<int>(code >> 10 & 31);
  const auto fraction = static_cast<float>(code & 1023);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31)
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  return (code & 0x8000) != 0 ? -magnitude : magnitude;
}

Expectation run_reference(const EngineJob& job, BenchMemory& memory) {
  Expectation result;
  if (job.is_empty()) return result;
  if (job.has(ENGINE_ACCUMULATE))
    result.c = decode_matrix(get_d(job), memory, [](std::uint32_t code) { return code; });
  else
    result.c.assign(std::size_t{job.m} * job.n, 0);
  (job.has(ENGINE_FP16) ? multiply_halves : multiply_bytes)(job, memory, result);
  const JobPlacement c = get_c(job);
  for (std::uint32_t at = 0; at < result.c.size(); ++at)
    memory.put(c.get_address(at / job.n, at % job.n), c.size, result.c[at]);
  return result;
}

}  // namespace tilebench::engine
