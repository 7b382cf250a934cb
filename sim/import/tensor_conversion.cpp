#include "sim/import/tensor_conversion.hpp"

#include <algorithm>
#include <cmath>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

Shape remove_unit_dimensions(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

double find_largest_finite(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.to_doubles())
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return largest;
}

/// The least that clips nothing, unless the values are exact as they are.
int compute_fitting_fp8_scale(const Tensor& given, DType type) {
  const double largest = find_largest_finite(given);
  if (largest == 0 || given.convert(type).to_doubles() == given.to_doubles()) return 0;
  return static_cast<int>(std::clamp(std::ceil(std::log2(largest / get_type_info(type).largest)), -32.0, 31.0));
}

int select_fp8_scale(const Tensor& given, DType type, std::optional<double> given_scale) {
  if (!given_scale) return compute_fitting_fp8_scale(given, type);
  const double scale = *given_scale;
  const int exponent = std::ilogb(scale);
  if (std::ldexp(1, exponent) != scale || exponent < -32 || exponent > 31)
    throw InputError("scale: must be a power of two from 2^-32 to 2^31 for fp8, such as 1/16");
  return exponent;
}

void require_in_range(const Tensor& given, DType type, const std::string& origin) {
  if (get_type_info(given.get_type()).largest <= get_type_info(type).largest) return;
  const double largest = find_largest_finite(given);
  if (std::isfinite(Tensor::from_values(type, {}, std::vector{largest}).at(0))) return;
  throw InputError(
      std::format("{}: holds a value of magnitude {:g}, and {} ends at {:g}; scale it, or use a wider --dtype", origin,
                  largest, get_name(type), get_type_info(type).largest));
}

Tensor convert_to_integers(const Tensor& given, const TensorInfo& expected, std::optional<double> given_scale,
                           const std::string& origin) {
  const bool is_scaled = given_scale && get_type_info(given.get_type()).is_float;
  const bool quantizes = is_scaled && expected.type == DType::int8;
  // A bias or an addend is added to sums of products, so it has their scale.
  const double scale = !is_scaled ? 1 : quantizes ? *given_scale : *given_scale * *given_scale;
  const double max = get_type_info(expected.type).largest;
  std::vector<double> values = given.to_doubles();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i] = is_scaled ? std::nearbyint(values[i] / scale) : values[i];
    if (quantizes ? !std::isnan(value) : value == std::nearbyint(value) && value >= -max - 1 && value <= max) continue;
    throw InputError(std::format(
        "{}: element {} is {}, which is not an {}{}", origin, i, format_double(value), get_name(expected.type),
        expected.type == DType::int8 && !quantizes ? "; --scale S quantizes floats as round(value / S)" : ""));
  }
  return Tensor::from_values(expected.type, expected.shape, std::span<const double>(values));
}

}  // namespace

Index count_clipped_values(const Tensor& given, DType type, std::optional<double> given_scale) {
  if (!given_scale || !get_type_info(given.get_type()).is_float || (type != DType::int8 && !is_fp8(type))) return 0;
  const double max = get_type_info(type).largest;
  return std::ranges::count_if(given.to_doubles(), [&](double value) {
    const double scaled = is_fp8(type) ? value / *given_scale : std::nearbyint(value / *given_scale);
    return scaled > max || scaled < (is_fp8(type) ? -max : -max - 1);
  });
}

Tensor convert_input(const Tensor& given, const TensorInfo& expected, std::optional<double> given_scale,
                     const std::string& origin) {
  if (remove_unit_dimensions(given.get_shape()) != remove_unit_dimensions(expected.shape)) {
    throw InputError(std::format("{}: has the shape {}, but {} is {}", origin, format_shape(given.get_shape()),
                                 expected.name, format_shape(expected.shape)));
  }
  if (!get_type_info(expected.type).is_float && given.get_type() != expected.type)
    return convert_to_integers(given, expected, given_scale, origin);
  if (given.get_type() == DType::int8 && given_scale && expected.type != DType::int8 && !is_fp8(expected.type)) {
    std::vector<double> values = given.to_doubles();
    const double scale = *given_scale;
    for (double& value : values) value *= scale;
    return Tensor::from_values(expected.type, expected.shape, std::span<const double>(values));
  }
  if (!is_fp8(expected.type)) require_in_range(given, expected.type, origin);
  Tensor tensor =
      given.convert(expected.type, is_fp8(expected.type) ? select_fp8_scale(given, expected.type, given_scale) : 0);
  tensor.reshape(expected.shape);
  return tensor;
}

}  // namespace tilebench
