// Keys that several ops have in common.
#pragma once

#include "sim/scenario/op_table.hpp"

namespace tilebench {

/// The declarations of shared keys, by name: shape, groups, bias, passes, learning-rate, weights and batch.
std::vector<OptionInfo> select_shared_keys(const std::vector<std::string>& names);

DType read_dtype(const Settings& settings);
/// Reads the keys shape and groups.
MatmulShape read_shape(const Settings& settings);
/// Reads the keys passes and learning-rate.
Passes read_passes(const Settings& settings);

}  // namespace tilebench
