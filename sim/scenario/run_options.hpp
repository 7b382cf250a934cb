// The options that apply to a layer of any op: their declarations, and their typed form.
#pragma once

#include "kernels/compiler/options.hpp"
#include "models/base/settings.hpp"
#include "models/numerics/dtype.hpp"

namespace tilebench {

/// An option of the command line. One that applies to layers is also a scenario key.
struct OptionInfo {
  std::string key;    ///< "memory-proportion"
  std::string value;  ///< The value's placeholder in help, such as "l2|l1"; empty for a flag.
  std::string help;
  bool is_path = false;  ///< In a scenario, it is relative to the scenario's file.
  bool repeatable = false;
  std::string family{};  ///< Set if it applies only to hardware of this family.
};

struct LayerOptions {
  CompileOptions compile{};
  std::optional<DType> partials{};
  std::uint64_t seed = 1;
  std::optional<Index> step_count{};
  std::optional<double> scale{};  ///< An int8 or fp8 value v represents v * scale.

  bool operator==(const LayerOptions&) const = default;
};

const std::vector<OptionInfo>& list_common_options();

/// Each throws InputError for an invalid value.
LayerOptions read_layer_options(const Settings& settings);
Mode read_mode(const Settings& settings);
std::uint64_t read_seed(const Settings& settings);
engine::EngineOptions read_engine_options(const Settings& settings);

}  // namespace tilebench
