#include "models/numerics/halves.hpp"

#include <cstring>
#include <limits>

#include "models/numerics/small_float.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/numerics/halves.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilebench::HWY_NAMESPACE {

// Below AVX2, Highway 1.0 emulates these conversions, and misrounds; there the scalar loops do all of the work.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> floats;
constexpr hn::Rebind<hwy::float16_t, decltype(floats)> codes;
#endif

void widen(const std::byte* halves, std::span<float> values, HalfRules rules) {
  std::size_t i = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  for (; i + hn::Lanes(floats) <= values.size(); i += hn::Lanes(floats)) {
    auto value = hn::PromoteTo(floats, hn::LoadU(codes, reinterpret_cast<const hwy::float16_t*>(halves + 2 * i)));
    if (rules == HalfRules::saturating) value = hn::MulAdd(value, hn::Zero(floats), value);
    hn::StoreU(value, floats, &values[i]);
  }
#endif
  for (; i < values.size(); ++i) {
    std::uint16_t code = 0;
    std::memcpy(&code, halves + 2 * i, sizeof code);
    const float value = half_to_float(code);
    values[i] = rules == HalfRules::saturating ? value * 0 + value : value;
  }
}

void narrow(std::span<const float> values, std::byte* halves, HalfRules rules) {
  std::size_t i = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const auto nan = hn::Set(floats, std::numeric_limits<float>::quiet_NaN());
  const auto largest = hn::Set(floats, 65504);
  for (; i + hn::Lanes(floats) <= values.size(); i += hn::Lanes(floats)) {
    auto value = hn::LoadU(floats, &values[i]);
    value = rules == HalfRules::saturating
                ? hn::IfThenElse(hn::IsFinite(value), hn::Clamp(value, hn::Neg(largest), largest), nan)
                : hn::IfThenElse(hn::IsNaN(value), hn::CopySign(nan, value), value);
    hn::StoreU(hn::DemoteTo(codes, value), codes, reinterpret_cast<hwy::float16_t*>(halves + 2 * i));
  }
#endif
  for (; i < values.size(); ++i) {
    const std::uint16_t code = rules == HalfRules::saturating ? narrow_to_half(values[i]) : float_to_half(values[i]);
    std::memcpy(halves + 2 * i, &code, sizeof code);
  }
}

/// The compiler vectorizes these loops for each instruction set.
void narrow_in_mode(std::span<const float> values, std::byte* halves, RoundingMode mode, Xoroshiro& random) {
  constexpr std::size_t batch = 256;
  std::array<std::uint32_t, batch> draws;
  std::array<std::uint16_t, batch> narrowed;
  for (std::size_t first = 0; first < values.size(); first += batch) {
    const std::size_t count = std::min(batch, values.size() - first);
    if (mode.stochastic) {
      for (std::size_t i = 0; i < count; i += 2) {
        // The generator's lowest bits are its weakest.
        const std::uint64_t bits = random.next_bits();
        draws[i] = static_cast<std::uint32_t>(bits >> 40);
        draws[i + 1] = static_cast<std::uint32_t>(bits >> 16);
      }
      for (std::size_t i = 0; i < count; ++i)
        narrowed[i] = narrow_to_half_stochastically(values[first + i], draws[i], mode.overflow);
    } else {
      for (std::size_t i = 0; i < count; ++i) narrowed[i] = narrow_to_half(values[first + i], mode.overflow);
    }
    std::memcpy(halves + 2 * first, narrowed.data(), 2 * count);
  }
}

}  // namespace tilebench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilebench {

HWY_EXPORT(widen);
HWY_EXPORT(narrow);
HWY_EXPORT(narrow_in_mode);

void widen_halves(const std::byte* halves, std::span<float> values, HalfRules rules) {
  HWY_DYNAMIC_DISPATCH(widen)(halves, values, rules);
}

void narrow_halves(std::span<const float> values, std::byte* halves, HalfRules rules) {
  HWY_DYNAMIC_DISPATCH(narrow)(values, halves, rules);
}

void narrow_halves_in_mode(std::span<const float> values, std::byte* halves, RoundingMode mode, Xoroshiro& random) {
  if (mode == RoundingMode{}) return narrow_halves(values, halves, HalfRules::saturating);
  HWY_DYNAMIC_DISPATCH(narrow_in_mode)(values, halves, mode, random);
}

}  // namespace tilebench
#endif
