#pragma once

#include "sim/scenario/scenario.hpp"

namespace tilebench {

/// True if the key means something to a layer of the op that `settings` name.
bool is_key_applicable(std::string_view key, const Settings& settings);

}  // namespace tilebench
