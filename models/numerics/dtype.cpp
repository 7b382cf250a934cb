#include "models/numerics/dtype.hpp"

#include <array>
#include <limits>

namespace tilebench {
namespace {

constexpr std::array<DTypeInfo, 10> types{{
    {"fp32", 4, true, 24, std::numeric_limits<float>::max(), 0x1p-126},
    {"fp16", 2, true, 11, 65504, 0x1p-14},
    {"bf16", 2, true, 8, 0x1.FEp127, 0x1p-126},
    {"int8", 1, false, 7, 127, 1},
    {"fp8-143", 1, true, 4, 240, 0x1p-7},
    {"fp8-152", 1, true, 3, 57344, 0x1p-15},
    {"int32", 4, false, 31, 0x1p31 - 1, 1},
    {"fp64", 8, true, 53, std::numeric_limits<double>::max(), 0x1p-1022},
    {"int64", 8, false, 63, 0x1p63 - 1024, 1},
    {"uint8", 1, false, 8, 255, 1},
}};

}  // namespace

const DTypeInfo& get_type_info(DType type) { return types[static_cast<std::size_t>(type)]; }

std::vector<std::string> compute_type_names() {
  std::vector<std::string> names;
  for (std::size_t type = 0; type <= static_cast<std::size_t>(DType::fp8_152); ++type)
    names.emplace_back(types[type].name);
  return names;
}

DType get_output_type(DType input) {
  if (input == DType::int8) return DType::int32;
  return is_fp8(input) ? DType::fp16 : input;
}

}  // namespace tilebench
