// TOML values as settings, for hardware files and scenarios.
#pragma once

#include <toml++/toml.h>

#include "models/base/settings.hpp"

namespace tilebench {

/// `file` is used in error messages.
toml::table parse_toml(std::string_view text, const std::string& file);

/// "FILE:LINE"
std::string format_origin(const toml::node& node);
[[noreturn]] void reject(const toml::node& node, std::string_view problem);

/// A string, number or boolean, or a list of those.
Setting read_setting(std::string_view key, const toml::node& node);
/// The elements of a list, or the one value.
std::vector<Setting> read_settings(std::string_view key, const toml::node& node);
const toml::table& require_table(std::string_view key, const toml::node& node);

/// The leaves under a table by their dotted keys, in the file's order. A table with a "value" is a leaf.
std::vector<std::pair<std::string, const toml::node*>> list_leaves(const toml::table& table);

}  // namespace tilebench
