// The contents of a hardware file, and the reader with which a model declares its parameters.
#pragma once

#include <concepts>
#include <span>
#include <string>
#include <vector>

#include "models/base/settings.hpp"

namespace tilebench {

struct Hardware {
  std::string name;
  std::string family;  ///< "ipu" or "pulp"
  std::string description;
  Settings parameters;  ///< Keyed by dotted name, such as "l1.banks".
  Settings energy;      ///< Picojoules for each event, by the name of its counter.
};

struct ParameterInfo {
  std::string key;
  std::string value;
  std::string allowed;
  std::string help;
  std::string_view default_source{};  ///< The publication that the default value comes from, if any.
};

/// A model declares each parameter once, by a call that reads it into a field whose value is the default.
/// The same calls give the list of known keys, the resolved values and the reference table.
class ParameterReader {
 public:
  explicit ParameterReader(const Settings& settings) : settings_(settings) {}

  template <std::integral Integer>
  void read_int(const std::string& key, Integer& field, Index min, Index max, const std::string& help) {
    field = static_cast<Integer>(read_integer(key, static_cast<Index>(field), min, max, help));
  }
  /// `names` are in the order of the enumerators.
  template <class Enum>
  void read_enum(const std::string& key, Enum& field, const std::vector<std::string>& names, const std::string& help) {
    field = static_cast<Enum>(read_choice(key, static_cast<std::size_t>(field), names, help));
  }
  void read_integers(const std::string& key, std::span<Index> fields, Index min, Index max, const std::string& help);
  void read_double(const std::string& key, double& field, double min, double max, const std::string& help);
  void read_bool(const std::string& key, bool& field, const std::string& help);

  /// Names the publication that the defaults of all later declarations come from. `source` must be a literal.
  void set_default_source(std::string_view source) { default_source_ = source; }

  /// Call last: an unknown key throws InputError.
  std::vector<ParameterInfo> finish() const;
  const Settings& get_settings() const { return settings_; }

 private:
  Index read_integer(const std::string& key, Index default_value, Index min, Index max, const std::string& help);
  std::size_t read_choice(const std::string& key, std::size_t default_value, const std::vector<std::string>& names,
                          const std::string& help);

  const Settings& settings_;
  std::vector<ParameterInfo> declared_;
  std::string_view default_source_;
};

}  // namespace tilebench
