#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/base/integers.hpp"

namespace tilebench {

/// The first six are what layers compute in. The others occur as outputs or in users' files.
enum class DType : std::uint8_t { fp32, fp16, bf16, int8, fp8_143, fp8_152, int32, fp64, int64, uint8 };

struct DTypeInfo {
  std::string_view name;
  int bytes;
  bool is_float;
  int precision;           ///< Every integer up to 2^precision is representable (2^precision - 1 for an integer type).
  double largest;          ///< The largest finite value.
  double smallest_normal;  ///< 1 for an integer type.
};

const DTypeInfo& get_type_info(DType type);
inline Index get_element_bytes(DType type) { return get_type_info(type).bytes; }
inline std::string get_name(DType type) { return std::string(get_type_info(type).name); }
constexpr bool is_fp8(DType type) { return type == DType::fp8_143 || type == DType::fp8_152; }

/// The names of the types that layers compute in, in the order of the enumerators.
std::vector<std::string> compute_type_names();
/// The type of a matmul's output: int32 for int8, fp16 for fp8, otherwise the input's.
DType get_output_type(DType input);

}  // namespace tilebench
