// The tables of `tilebench list`.
#pragma once

#include "models/base/hardware.hpp"

namespace tilebench {

/// The first row holds the column headings.
using Listing = std::vector<std::vector<std::string>>;

Listing list_presets();
Listing list_parameters(const Hardware& hardware);
/// For one hardware family, or for all if `family` is empty.
Listing list_strategies(const std::string& family);
Listing list_counters(const std::string& family);
Listing list_scenarios();
/// The element types in which each engine runs each op, found by querying the planners on every preset.
Listing list_ops();
Listing list_op_keys();

}  // namespace tilebench
