#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "models/numerics/dtype.hpp"

namespace tilebench {

using Shape = std::vector<Index>;

/// Checked for overflow. A shape of no dimensions has one element.
Index count_elements(const Shape& shape);
/// "2x3x4", or "scalar".
std::string format_shape(const Shape& shape);

struct TensorType {
  DType type = DType::fp32;
  Shape shape{};

  bool operator==(const TensorType&) const = default;
};

using TensorTypes = std::vector<TensorType>;

/// Row-major elements on the host, stored as the hardware stores them.
class Tensor {
 public:
  Tensor() = default;
  /// The elements are initialized to zero.
  Tensor(DType type, Shape shape);
  /// Values are rounded to `type`.
  static Tensor from_values(DType type, Shape shape, std::span<const double> values);
  static Tensor from_values(DType type, Shape shape, std::span<const float> values);

  DType get_type() const { return type_; }
  const Shape& get_shape() const { return shape_; }
  TensorType get_tensor_type() const { return {type_, shape_}; }
  Index size() const { return std::ssize(bytes_) / get_element_bytes(type_); }
  std::span<std::byte> get_bytes() { return bytes_; }
  std::span<const std::byte> get_bytes() const { return bytes_; }

  /// An fp8 tensor's metadata: its values are the stored ones times 2^scale. All that reads values applies it.
  int get_scale() const { return scale_; }
  void set_scale(int scale) { scale_ = scale; }

  double at(Index index) const;
  void set(Index index, double value);
  std::vector<float> to_floats() const;
  std::vector<double> to_doubles() const;

  Tensor convert(DType type, int scale = 0) const;
  /// The count of elements must stay the same.
  void reshape(Shape shape);
  /// Fills the tensor with a value that no correct result has: NaN, or a very large integer.
  void poison();

  bool operator==(const Tensor&) const = default;

 private:
  DType type_ = DType::fp32;
  int scale_ = 0;
  Shape shape_{0};
  std::vector<std::byte> bytes_;
};

}  // namespace tilebench
