// Keys and unparsed values from options or files, each with its source location.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/integers.hpp"

namespace tilebench {

struct Setting {
  std::string text;               ///< A list is joined by commas.
  std::string origin{};           ///< "FILE:LINE" or the option, for messages.
  std::string basis{};            ///< The basis of a hardware parameter: published, measured, assumed or fitted.
  std::string source{};           ///< The citation for a hardware parameter.
  std::vector<Index> integers{};  ///< The value, if a reader has parsed it already. `text` is then for display only.
};

/// Typed reading. A value that does not parse or is out of range throws InputError that names its origin and key.
class Settings {
 public:
  using Map = std::map<std::string, Setting, std::less<>>;

  Settings() = default;
  Settings(std::initializer_list<std::pair<std::string, std::string>> values);

  void set(const std::string& key, Setting setting) { values_[key] = std::move(setting); }
  void set_integers(const std::string& key, std::vector<Index> values, std::string origin);
  void erase(const std::string& key) { values_.erase(key); }
  /// Copies every value of `overrides`, replacing existing ones.
  void override_with(const Settings& overrides);

  bool has(std::string_view key) const { return values_.contains(key); }
  const Map& get_entries() const { return values_; }

  std::string get_string(std::string_view key, std::string_view default_value = {}) const;
  bool get_bool(std::string_view key, bool default_value = false) const;
  Index get_integer(std::string_view key, Index default_value, Index min, Index max) const;
  double get_double(std::string_view key, double default_value, double min, double max) const;  ///< "1/8" works too.
  /// "4x5x6" or "4,5,6"; empty if the key is not set.
  std::vector<Index> get_integers(std::string_view key, Index min, Index max) const;
  /// Returns the index of the value in `names`, ignoring case.
  std::size_t get_choice(std::string_view key, const std::vector<std::string>& names,
                         std::size_t default_value = 0) const;

  /// The enumerator whose index is that of the value in `names`.
  template <class Enum>
  Enum get_enum(std::string_view key, const std::vector<std::string>& names) const {
    return static_cast<Enum>(get_choice(key, names));
  }
  /// The text of each value, by key.
  std::map<std::string, std::string> get_texts() const;

  void require_known(std::string_view kind, const std::vector<std::string>& known) const;
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;

 private:
  Map values_;
};

}  // namespace tilebench
