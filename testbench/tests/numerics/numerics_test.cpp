#include <cmath>
#include <limits>
#include <numeric>

#include "models/numerics/convert.hpp"
#include "models/numerics/halves.hpp"
#include "models/numerics/rounding.hpp"
#include "models/numerics/small_float.hpp"
#include "support/simd_targets.hpp"
#include "support/test.hpp"

using namespace tilebench;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// A code's magnitude from the definition of a binary format.
double compute_defined_value(int magnitude, int fraction_bits, int bias) {
  const int exponent = magnitude >> fraction_bits;
  const int fraction = magnitude & ((1 << fraction_bits) - 1);
  return std::ldexp(exponent == 0 ? fraction : fraction + (1 << fraction_bits),
                    std::max(exponent, 1) - bias - fraction_bits);
}

/// The first finite code, up to `last`, that does not decode as defined or whose neighbourhood is misrounded; or -1.
template <class Widen, class Narrow>
int find_first_wrong_code(int last, int sign, int fraction_bits, int bias, Widen widen, Narrow narrow) {
  for (int code = 0; code <= last; ++code) {
    const auto value = static_cast<float>(compute_defined_value(code, fraction_bits, bias));
    bool is_right = widen(code) == value && narrow(value) == code;
    if (code > 0) is_right = is_right && widen(code | sign) == -value && narrow(-value) == (code | sign);
    if (code < last) {
      const auto tie = static_cast<float>((value + compute_defined_value(code + 1, fraction_bits, bias)) / 2);
      is_right = is_right && narrow(std::nextafter(tie, 0.0F)) == code && narrow(tie) == code + code % 2 &&
                 narrow(std::nextafter(tie, infinity)) == code + 1;
    }
    if (!is_right) return code;
  }
  return -1;
}

}  // namespace

TEST_CASE("every finite code has its defined value, and values round to the nearest even code") {
  CHECK(find_first_wrong_code(0x7BFF, 0x8000, 10, 15, half_to_float, float_to_half) == -1);
  CHECK(find_first_wrong_code(0x7BFF, 0x8000, 10, 15, half_to_float,
                              [](float value) { return narrow_to_half(value); }) == -1);
  CHECK(find_first_wrong_code(0x7F7F, 0x8000, 7, 127, bfloat_to_float, float_to_bfloat) == -1);
  for (const auto& [format, bits, bias] : {std::tuple(DType::fp8_143, 3, 8), std::tuple(DType::fp8_152, 2, 16)}) {
    CHECK(find_first_wrong_code(
              0x7F, 0x80, bits, bias, [format](int code) { return fp8_to_float(format, code); },
              [format](float value) { return float_to_fp8(format, value); }) == -1);
    CHECK(std::isnan(fp8_to_float(format, fp8_nan)));
    CHECK(float_to_fp8(format, -1e-30F) == 0);
    CHECK(float_to_fp8(format, -1e30F) == 0xFF);
    CHECK(float_to_fp8(format, infinity) == fp8_nan);
  }
  CHECK(fp8_to_float(DType::fp8_143, 0x7F) == 240);
  CHECK(fp8_to_float(DType::fp8_152, 0x7F) == 57344);
}

TEST_CASE("IEEE halves overflow to infinity, and the IPU's saturate or give NaN") {
  CHECK(half_to_float(float_to_half(65520)) == infinity);
  CHECK(half_to_float(narrow_to_half(-65520)) == -65504);
  CHECK(half_to_float(narrow_to_half(65519, Overflow::nan)) == 65504);
  CHECK(std::isnan(half_to_float(narrow_to_half(65520, Overflow::nan))));
  CHECK(std::isnan(half_to_float(narrow_to_half(infinity))));
}

TEST_CASE("bulk conversions of halves give the scalar bits on every instruction set") {
  std::vector<std::uint16_t> codes(0x10000);
  std::ranges::iota(codes, 0);
  std::vector<float> values;
  for (const std::uint16_t code : codes) {
    const auto bits = std::bit_cast<std::uint32_t>(half_to_float(code));
    for (const std::uint32_t step : {0U, 0xFFFU, 0x1000U, 0x1001U}) values.push_back(std::bit_cast<float>(bits + step));
  }
  for (int step = 0; step < 4096; ++step) values.push_back(std::ldexp(static_cast<float>(step), -26));
  values.insert(values.end(), {1e30F, -1e30F, 1e-40F});

  const HalfRules rules = GENERATE(HalfRules::ieee, HalfRules::saturating);
  std::vector<std::uint16_t> expected;
  expected.reserve(values.size());
  for (const float value : values)
    expected.push_back(rules == HalfRules::ieee ? float_to_half(value) : narrow_to_half(value));
  test::for_each_simd_target([&] {
    std::vector<std::uint16_t> narrowed(values.size());
    narrow_halves(values, reinterpret_cast<std::byte*>(narrowed.data()), rules);
    CHECK(std::ranges::mismatch(narrowed, expected).in1 - narrowed.begin() == std::ssize(values));

    std::vector<float> widened(codes.size());
    widen_halves(reinterpret_cast<const std::byte*>(codes.data()), widened, rules);
    CHECK(std::ranges::all_of(codes, [&](std::uint16_t code) {
      const float value = half_to_float(code);
      if (std::isnan(value) || (rules == HalfRules::saturating && std::isinf(value))) return std::isnan(widened[code]);
      return std::bit_cast<std::uint32_t>(value) == std::bit_cast<std::uint32_t>(widened[code]);
    }));
  });
}

TEST_CASE("a run of values is rounded stochastically without bias, and alike on every instruction set") {
  const auto [value, step] = GENERATE(std::pair(1 + 0x1p-12F, 0x1p-10), std::pair(-0x1.4p-24F, 0x1p-24));
  const std::vector<float> values(20001, value);
  std::vector<std::uint16_t> first;
  test::for_each_simd_target([&] {
    Xoroshiro generator(7);
    std::vector<std::uint16_t> codes(values.size());
    narrow_halves_in_mode(values, reinterpret_cast<std::byte*>(codes.data()), {.stochastic = true}, generator);
    if (first.empty()) first = codes;
    CHECK(codes == first);
  });
  double sum = 0;
  for (const std::uint16_t code : first) sum += half_to_float(code);
  CHECK(std::abs(sum / 20001 - value) < 0.02 * step);
}

TEST_CASE("a double is rounded once by encode, and twice on its way to the device") {
  const double just_over_a_tie = 1 + 0x1p-11 + 0x1p-40;
  std::uint16_t code = 0;
  encode(DType::fp16, std::span(&just_over_a_tie, 1), reinterpret_cast<std::byte*>(&code));
  CHECK(half_to_float(code) == 1 + 0x1p-10);
  CHECK(cast_to_device_half(just_over_a_tie) == 1);
  CHECK(cast_to_device_half(0.1) == 0.0999755859375);
}

TEST_CASE("a cast is accurate only strictly within its tolerance") {
  CHECK(is_accurate_when_cast(0.1, DType::fp32, DType::fp16, 1e-3));
  CHECK_FALSE(is_accurate_when_cast(0.1, DType::fp32, DType::fp16, 1e-4));
  CHECK_FALSE(is_accurate_when_cast(1, DType::fp32, DType::fp16, 0));
  for (const double value : {0.0, std::nan(""), 1e6})
    CHECK_FALSE(is_accurate_when_cast(value, DType::fp32, DType::fp16, 0.5));
  CHECK(is_accurate_when_cast(0, DType::fp16, DType::fp32, 0));
  CHECK_THROWS_AS(is_accurate_when_cast(1, DType::fp32, DType::fp32, 1), std::invalid_argument);
  CHECK_THROWS_AS(is_accurate_when_cast(1, DType::int8, DType::fp16, 1), std::invalid_argument);
}

TEST_CASE("stochastic rounding keeps every half, and rounds others up as often as they are near") {
  int changed = 0;
  for (int code = 0; code < 0x10000; ++code) {
    if ((code & 0x7C00) == 0x7C00) continue;
    for (const std::uint32_t random : {0U, ~0U})
      changed += narrow_to_half_stochastically(half_to_float(code), random) != code;
  }
  CHECK(changed == 0);

  Xoroshiro generator(7);
  for (const auto& [value, step] :
       {std::pair(1 + 0x1p-12, 0x1p-10), std::pair(-0x1.4p-24, 0x1p-24), std::pair(0x1p-25, 0x1p-24)}) {
    double sum = 0;
    for (int i = 0; i < 20000; ++i)
      sum += half_to_float(narrow_to_half_stochastically(value, generator.next_bits() >> 32));
    CHECK(std::abs(sum / 20000 - value) < 0.02 * step);
  }
  CHECK(narrow_to_half_stochastically(0x1.FFp-26F, ~0U) == 0);
  CHECK(narrow_to_half_stochastically(65505, ~0U) == 0x7BFF);
  CHECK(std::isnan(half_to_float(narrow_to_half_stochastically(65505, ~0U, Overflow::nan))));
}

TEST_CASE("fp8 metadata holds a format and a six-bit scale") {
  for (const DType format : {DType::fp8_143, DType::fp8_152}) {
    for (int scale = -32; scale < 32; ++scale)
      CHECK(Fp8Metadata::from_byte(Fp8Metadata(format, scale).to_byte()) == Fp8Metadata(format, scale));
  }
  CHECK_THROWS_AS(Fp8Metadata(DType::fp8_143, 32), std::invalid_argument);
  CHECK_THROWS_AS(Fp8Metadata(DType::fp16, 0), std::invalid_argument);
}

TEST_CASE("halves are scaled before they are rounded to fp8") {
  const Fp8Metadata metadata(GENERATE(DType::fp8_143, DType::fp8_152), GENERATE(-3, 0));
  int wrong = 0;
  for (int code = 0; code < 0x100; ++code) wrong += half_to_fp8(fp8_to_half(code, metadata), metadata) != code;
  for (int code = 0; code < 0x7C00; ++code) {
    const double value = std::ldexp(half_to_float(code), -metadata.get_scale());
    const int narrowed = half_to_fp8(code, metadata);
    const auto distance = [&](int each) {
      return std::abs(fp8_to_float(metadata.format(), std::clamp(each, 0, 0x7F)) - value);
    };
    wrong += distance(narrowed) > std::min(distance(narrowed - 1), distance(narrowed + 1));
  }
  CHECK(wrong == 0);
}

TEST_CASE("fp8 overflows after rounding") {
  const Fp8Metadata plain(DType::fp8_143, 0);
  CHECK(half_to_fp8(float_to_half(247), plain, Overflow::nan) == 0x7F);
  CHECK(half_to_fp8(float_to_half(248), plain, Overflow::nan) == fp8_nan);
  CHECK(half_to_fp8(float_to_half(248), plain) == 0x7F);
  CHECK(half_to_float(fp8_to_half(0x7F, {DType::fp8_152, 1})) == 65504);
}
