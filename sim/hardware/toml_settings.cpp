#include "sim/hardware/toml_settings.hpp"

#include <algorithm>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

using Leaves = std::vector<std::pair<std::string, const toml::node*>>;

/// The parser recurses for each part of a dotted key, without a limit of its own.
constexpr Index max_dots_in_a_line = 1000;

std::string format_scalar(std::string_view key, const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return format_double(real->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  reject(node, std::format("{}: must be a string, a number, true or false", key));
}

void collect(const toml::table& table, const std::string& prefix, Leaves& leaves) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + to_lowercase(key.str());
    const toml::table* inner = node.as_table();
    if (inner != nullptr && !inner->contains("value")) {
      collect(*inner, name + ".", leaves);
    } else {
      leaves.emplace_back(name, &node);
    }
  }
}

}  // namespace

toml::table parse_toml(std::string_view text, const std::string& file) {
  for (int number = 0; const auto& line : split(text, '\n')) {
    ++number;
    if (std::ranges::count(line, '.') > max_dots_in_a_line) {
      throw InputError(
          std::format("{}:{}: more than {} dots in a line; break it up", file, number, max_dots_in_a_line));
    }
  }
  try {
    return toml::parse(text, std::string_view(file));
  } catch (const toml::parse_error& error) {
    throw InputError(std::format("{}:{}: {}", file, error.source().begin.line, error.description()));
  }
}

std::string format_origin(const toml::node& node) {
  const auto& source = node.source();
  return std::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

void reject(const toml::node& node, std::string_view problem) {
  throw InputError(std::format("{}: {}", format_origin(node), problem));
}

Setting read_setting(std::string_view key, const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr) return {format_scalar(key, node), format_origin(node)};
  std::vector<std::string> items;
  for (const toml::node& item : *list) items.push_back(format_scalar(key, item));
  return {join(items, ","), format_origin(node)};
}

std::vector<Setting> read_settings(std::string_view key, const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr) return {read_setting(key, node)};
  if (list->empty()) reject(node, std::format("{}: the list is empty", key));
  std::vector<Setting> settings;
  for (const toml::node& item : *list) settings.push_back(read_setting(key, item));
  return settings;
}

const toml::table& require_table(std::string_view key, const toml::node& node) {
  if (!node.is_table()) reject(node, std::format("{0}: must be a table, as [{0}]", key));
  return *node.as_table();
}

Leaves list_leaves(const toml::table& table) {
  Leaves leaves;
  collect(table, "", leaves);
  std::ranges::stable_sort(leaves, {}, [](const auto& leaf) { return leaf.first; });
  const auto twice = std::ranges::adjacent_find(leaves, {}, [](const auto& leaf) { return leaf.first; });
  if (twice != leaves.end()) reject(*twice->second, std::format("{} is given twice", twice->first));
  std::ranges::stable_sort(leaves, {}, [](const auto& leaf) { return leaf.second->source().begin.line; });
  return leaves;
}

}  // namespace tilebench
