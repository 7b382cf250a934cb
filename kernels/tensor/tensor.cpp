#include "kernels/tensor/tensor.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/base/text.hpp"
#include "models/numerics/convert.hpp"
#include "models/numerics/small_float.hpp"

namespace tilebench {
namespace {

template <class Real>
Tensor encode_values(DType type, Shape shape, std::span<const Real> values) {
  Tensor tensor(type, std::move(shape));
  if (tensor.size() != std::ssize(values)) throw std::invalid_argument("a tensor's values do not match its shape");
  encode(type, values, tensor.get_bytes().data());
  return tensor;
}

template <class Real>
void rescale(std::span<Real> values, int scale) {
  if (scale == 0) return;
  for (Real& value : values) value *= std::ldexp(Real{1}, scale);
}

template <class Real>
std::vector<Real> decode_values(const Tensor& tensor) {
  std::vector<Real> values(tensor.size());
  decode(tensor.get_type(), tensor.get_bytes().data(), values);
  rescale(std::span(values), tensor.get_scale());
  return values;
}

}  // namespace

Index count_elements(const Shape& shape) {
  Index count = 1;
  for (const Index size : shape) count = multiply_checked(count, size);
  return count;
}

std::string format_shape(const Shape& shape) { return shape.empty() ? "scalar" : format_list(shape, "x"); }

Tensor::Tensor(DType type, Shape shape)
    : type_(type),
      shape_(std::move(shape)),
      bytes_(multiply_checked(count_elements(shape_), get_element_bytes(type))) {}

Tensor Tensor::from_values(DType type, Shape shape, std::span<const double> values) {
  return encode_values(type, std::move(shape), values);
}
Tensor Tensor::from_values(DType type, Shape shape, std::span<const float> values) {
  return encode_values(type, std::move(shape), values);
}

double Tensor::at(Index index) const {
  double value = 0;
  decode(type_, &bytes_.at(index * get_element_bytes(type_)), std::span(&value, 1));
  return std::ldexp(value, scale_);
}

void Tensor::set(Index index, double value) {
  value = std::ldexp(value, -scale_);
  encode(type_, std::span<const double>(&value, 1), &bytes_.at(index * get_element_bytes(type_)));
}

std::vector<float> Tensor::to_floats() const { return decode_values<float>(*this); }
std::vector<double> Tensor::to_doubles() const { return decode_values<double>(*this); }

Tensor Tensor::convert(DType type, int scale) const {
  if (type == type_ && scale == scale_) return *this;
  Tensor result(type, shape_);
  result.scale_ = scale;
  std::array<double, 1024> buffer{};
  for (Index first = 0, count = size(); first < count; first += std::ssize(buffer)) {
    const std::span<double> values(buffer.data(), std::min(std::ssize(buffer), count - first));
    decode(type_, &bytes_[first * get_element_bytes(type_)], values);
    rescale(values, scale_ - scale);
    encode(type, values, &result.bytes_[first * get_element_bytes(type)]);
  }
  return result;
}

void Tensor::reshape(Shape shape) {
  if (count_elements(shape) != size()) throw std::invalid_argument("reshaping changes the count of elements");
  shape_ = std::move(shape);
}

void Tensor::poison() {
  const int byte = is_fp8(type_) ? fp8_nan : get_type_info(type_).is_float ? 0xFF : 0x7B;
  std::ranges::fill(bytes_, static_cast<std::byte>(byte));
}

}  // namespace tilebench
