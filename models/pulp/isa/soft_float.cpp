#include "models/pulp/isa/soft_float.hpp"

#include <cmath>

namespace tilebench::pulp::fp {
namespace {

/// A finite double as significand * 2^(exponent - 52).
struct Unpacked {
  explicit Unpacked(double value) : negative(std::signbit(value)) {
    const auto code = std::bit_cast<std::uint64_t>(value);
    constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
    exponent = static_cast<int>(code >> 52 & 0x7FFU) - 1023;
    significand = value == 0 ? 0 : code % hidden_bit + hidden_bit;
  }

  bool negative;
  int exponent;
  std::uint64_t significand;
};

struct Rounded {
  std::uint64_t value;
  bool exact;
};

Rounded drop_bits(const Unpacked& number, int count, Rounding rounding) {
  const std::uint64_t unit = std::uint64_t{1} << std::min(count, 60);
  const std::uint64_t kept = number.significand / unit;
  const std::uint64_t rest = number.significand % unit;
  bool grows = false;
  switch (rounding) {
    case Rounding::nearest_even:
      grows = rest + kept % 2 > unit / 2;
      break;
    case Rounding::nearest_away:
      grows = rest >= unit / 2;
      break;
    case Rounding::down:
      grows = rest != 0 && number.negative;
      break;
    case Rounding::up:
      grows = rest != 0 && !number.negative;
      break;
    case Rounding::toward_zero:
      break;
  }
  return {kept + (grows ? 1 : 0), rest == 0};
}

FloatBits make_nan(FloatFormat format, FloatBits& flags, bool is_invalid) {
  if (is_invalid) flags |= invalid;
  return format.get_canonical_nan();
}

double add_rounding_to_odd(double left, double right, Rounding rounding) {
  const double sum = left + right;
  if (sum == 0 && rounding == Rounding::down) return -(-left - right);
  if (std::isinf(sum)) return sum;
  const double right_part = sum - left;
  const double error = (left - (sum - right_part)) + (right - right_part);
  const auto code = std::bit_cast<std::uint64_t>(sum);
  if (error == 0 || code % 2 != 0) return sum;
  return std::bit_cast<double>((error > 0) == (sum > 0) ? code + 1 : code - 1);
}

bool is_ordinary(double value) { return std::isfinite(value) && value != 0; }

/// The divider produces two bits per cycle, and terminates early if the remainder is zero.
int compute_iteration_cycles(FloatFormat format, double significand) {
  int fraction_bits = 0;
  for (; fraction_bits < format.fraction_bits + 3 && significand != std::floor(significand); ++fraction_bits)
    significand *= 2;
  return 6 + (fraction_bits + 1) / 2;
}

}  // namespace

FloatBits round(FloatFormat format, double value, Environment environment) {
  const FloatBits sign = std::signbit(value) ? format.get_sign() : 0;
  if (value == 0) return sign;
  if (std::isinf(value)) return sign | format.get_infinity();

  const Unpacked number(value);
  const int surplus = 52 - format.fraction_bits;
  const int above_min = number.exponent - (1 - format.get_bias());
  const auto [significand, exact] = drop_bits(number, surplus + std::max(-above_min, 0), environment.rounding);
  // The hidden bit, and a carry out of the fraction, add to the exponent.
  const std::uint64_t code = (static_cast<std::uint64_t>(std::max(above_min, 0)) << format.fraction_bits) + significand;
  if (code >= format.get_infinity()) {
    environment.flags |= overflow | inexact;
    const bool stays_finite = environment.rounding == Rounding::toward_zero ||
                              environment.rounding == (number.negative ? Rounding::up : Rounding::down);
    return sign | (format.get_infinity() - (stays_finite ? 1 : 0));
  }
  if (!exact) {
    // Tininess is detected after rounding to full precision.
    const bool carries = drop_bits(number, surplus, environment.rounding).value == 2 * format.get_smallest_normal();
    environment.flags |= above_min + (carries ? 1 : 0) < 0 ? inexact | underflow : inexact;
  }
  return sign | static_cast<FloatBits>(code);
}

FloatBits multiply_add_slow(FloatFormat factors, FloatFormat result, FloatBits a, FloatBits b, FloatBits c,
                            FloatBits& flags, Rounding rounding) {
  const double product = widen(factors, a) * widen(factors, b);
  const double addend = widen(result, c);
  if (!std::isnan(product + addend))
    return round(result, add_rounding_to_odd(product, addend, rounding), {flags, rounding});
  const bool signals = factors.is_signaling(a) || factors.is_signaling(b) || result.is_signaling(c);
  const bool is_new = !factors.is_nan(a) && !factors.is_nan(b) && (std::isnan(product) || !result.is_nan(c));
  return make_nan(result, flags, signals || is_new);
}

// Double rounding is harmless: for operands this narrow, an inexact quotient or root in double never rounds to a tie.
FloatBits divide(FloatFormat format, Environment environment, FloatBits a, FloatBits b) {
  if (format.is_nan(a) || format.is_nan(b))
    return make_nan(format, environment.flags, format.is_signaling(a) || format.is_signaling(b));
  const double quotient = widen(format, a) / widen(format, b);
  if (std::isnan(quotient)) return make_nan(format, environment.flags, true);
  if (std::isinf(quotient) && format.get_magnitude(a) != format.get_infinity()) environment.flags |= divide_by_zero;
  return round(format, quotient, environment);
}

FloatBits compute_square_root(FloatFormat format, Environment environment, FloatBits a) {
  if (format.is_nan(a)) return make_nan(format, environment.flags, format.is_signaling(a));
  const double value = widen(format, a);
  return value < 0 ? make_nan(format, environment.flags, true) : round(format, std::sqrt(value), environment);
}

int compute_divide_latency(FloatFormat format, FloatBits a, FloatBits b) {
  const double dividend = widen(format, a);
  const double divisor = widen(format, b);
  if (!is_ordinary(dividend) || !is_ordinary(divisor)) return 3;
  const int normalizing = format.get_magnitude(b) < format.get_smallest_normal() ? 1 : 0;
  const int exponent = std::ilogb(dividend) - std::ilogb(divisor);
  if (exponent > format.get_bias() + 1 || exponent < -format.get_bias() - format.fraction_bits) return 5 + normalizing;
  return compute_iteration_cycles(format, std::ldexp(dividend / divisor, -exponent)) + normalizing;
}

int compute_square_root_latency(FloatFormat format, FloatBits a) {
  const double value = widen(format, a);
  if (!is_ordinary(value) || value < 0) return 3;
  const double root = std::sqrt(value);
  return compute_iteration_cycles(format, std::ldexp(root, -std::ilogb(root)));
}

FloatBits convert(FloatFormat from, FloatFormat to, Environment environment, FloatBits a) {
  if (from.is_nan(a)) return make_nan(to, environment.flags, from.is_signaling(a));
  return round(to, widen(from, a), environment);
}

FloatBits to_integer(FloatFormat format, Environment environment, FloatBits a, std::int64_t min, std::int64_t max) {
  constexpr double far = 0x1p40;
  const Unpacked number(format.is_nan(a) ? far : std::clamp(widen(format, a), -far, far));
  const auto [magnitude, exact] = drop_bits(number, 52 - number.exponent, environment.rounding);
  const std::int64_t value = (number.negative ? -1 : 1) * static_cast<std::int64_t>(magnitude);
  if (value < min || value > max)
    environment.flags |= invalid;
  else if (!exact)
    environment.flags |= inexact;
  return static_cast<FloatBits>(std::clamp(value, min, max));
}

bool compare(FloatFormat format, Environment environment, FloatComparison comparison, FloatBits a, FloatBits b) {
  const bool is_quiet = comparison == FloatComparison::equal || comparison == FloatComparison::unequal;
  if (is_quiet ? format.is_signaling(a) || format.is_signaling(b) : format.is_nan(a) || format.is_nan(b))
    environment.flags |= invalid;
  const double left = widen(format, a);
  const double right = widen(format, b);
  switch (comparison) {
    case FloatComparison::less_or_equal:
      return left <= right;
    case FloatComparison::less:
      return left < right;
    case FloatComparison::equal:
      return left == right;
    case FloatComparison::unequal:
      return left != right;
    case FloatComparison::greater_or_equal:
      return left >= right;
    case FloatComparison::greater:
      break;
  }
  return left > right;
}

FloatBits select_extremum(FloatFormat format, Environment environment, bool largest, FloatBits a, FloatBits b) {
  if (format.is_signaling(a) || format.is_signaling(b)) environment.flags |= invalid;
  if (format.is_nan(a)) return format.is_nan(b) ? format.get_canonical_nan() : b;
  if (format.is_nan(b)) return a;
  const double left = widen(format, a);
  const double right = widen(format, b);
  const bool a_is_smaller = left == right ? std::signbit(left) : left < right;
  return a_is_smaller == largest ? b : a;
}

FloatBits classify(FloatFormat format, FloatBits a) {
  if (format.is_nan(a)) return format.is_signaling(a) ? 1U << 8 : 1U << 9;
  const FloatBits magnitude = format.get_magnitude(a);
  const int size = (magnitude > 0 ? 1 : 0) + (magnitude >= format.get_smallest_normal() ? 1 : 0) +
                   (magnitude == format.get_infinity() ? 1 : 0);
  return 1U << ((a & format.get_sign()) != 0 ? 3 - size : 4 + size);
}

}  // namespace tilebench::pulp::fp
