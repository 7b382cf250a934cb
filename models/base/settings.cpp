#include "models/base/settings.hpp"

#include <algorithm>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

[[noreturn]] void throw_at(const std::string& origin, const std::string& message) {
  throw InputError(origin.empty() ? message : origin + ": " + message);
}

}  // namespace

Settings::Settings(std::initializer_list<std::pair<std::string, std::string>> values) {
  for (const auto& [key, text] : values) set(key, {text});
}

void Settings::set_integers(const std::string& key, std::vector<Index> values, std::string origin) {
  std::string display_text = format_list(values, "x");
  set(key, {.text = std::move(display_text), .origin = std::move(origin), .integers = std::move(values)});
}

std::map<std::string, std::string> Settings::get_texts() const {
  std::map<std::string, std::string> texts;
  for (const auto& [key, setting] : values_) texts.emplace(key, setting.text);
  return texts;
}

void Settings::override_with(const Settings& overrides) {
  for (const auto& [key, setting] : overrides.values_) set(key, setting);
}

std::string Settings::get_string(std::string_view key, std::string_view default_value) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::string(default_value) : found->second.text;
}

bool Settings::get_bool(std::string_view key, bool default_value) const {
  return get_choice(key, {"false", "true"}, default_value ? 1 : 0) == 1;
}

Index Settings::get_integer(std::string_view key, Index default_value, Index min, Index max) const {
  if (!has(key)) return default_value;
  const Setting& setting = values_.find(key)->second;
  const auto value = setting.integers.size() == 1 ? setting.integers[0] : parse_integer(setting.text);
  if (!value || *value < min || *value > max) {
    reject(key, std::format("must be a whole number from {} to {}, not '{}'", min, max, get_string(key)));
  }
  return *value;
}

double Settings::get_double(std::string_view key, double default_value, double min, double max) const {
  if (!has(key)) return default_value;
  const auto parts = split(get_string(key), '/');
  const auto top = parse_real(parts[0]);
  const auto bottom = parts.size() == 1 ? 1.0 : parse_real(parts[1]).value_or(0);
  const bool parsed = top && parts.size() <= 2 && bottom != 0;
  if (const bool in_range = parsed && *top / bottom >= min && *top / bottom <= max; !in_range) {
    reject(key, std::format("must be a number from {} to {}, not '{}'", format_double(min), format_double(max),
                            get_string(key)));
  }
  return *top / bottom;
}

std::vector<Index> Settings::get_integers(std::string_view key, Index min, Index max) const {
  if (!has(key)) return {};
  const std::vector<Index>& parsed = values_.find(key)->second.integers;
  const auto is_in_range = [&](Index value) { return value >= min && value <= max; };
  if (!parsed.empty() && std::ranges::all_of(parsed, is_in_range)) return parsed;
  std::string list = to_lowercase(get_string(key));
  std::ranges::replace(list, 'x', ',');
  std::vector<Index> values;
  for (const auto& piece : split(list, ',')) {
    const auto value = parse_integer(piece);
    if (!value || !is_in_range(*value)) {
      reject(key, std::format("'{}' in '{}' is not a whole number from {} to {}", piece, get_string(key), min, max));
    }
    values.push_back(*value);
  }
  return values;
}

std::size_t Settings::get_choice(std::string_view key, const std::vector<std::string>& names,
                                 std::size_t default_value) const {
  const auto setting = values_.find(key);
  if (setting == values_.end()) return default_value;
  const auto found = std::ranges::find(names, to_lowercase(trim(setting->second.text)));
  if (found == names.end()) throw_at(setting->second.origin, format_unknown_name(key, setting->second.text, names));
  return found - names.begin();
}

void Settings::require_known(std::string_view kind, const std::vector<std::string>& known) const {
  for (const auto& [key, setting] : values_) {
    if (!std::ranges::contains(known, key)) throw_at(setting.origin, format_unknown_name(kind, key, known));
  }
}

void Settings::reject(std::string_view key, std::string_view problem) const {
  const auto found = values_.find(key);
  throw_at(found == values_.end() ? "" : found->second.origin, std::format("{}: {}", key, problem));
}

}  // namespace tilebench
