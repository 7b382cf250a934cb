// JSON output of the commands that do not write a results file.
#pragma once

#include <nlohmann/json.hpp>

namespace tilebench {

using JsonOutput = nlohmann::ordered_json;

/// Bytes that are not UTF-8, as in a user's names, are replaced.
inline std::string format_json(const JsonOutput& json) {
  return json.dump(2, ' ', false, JsonOutput::error_handler_t::replace) + "\n";
}

}  // namespace tilebench
