#include "models/base/hardware.hpp"

#include "models/base/text.hpp"

namespace tilebench {

Index ParameterReader::read_integer(const std::string& key, Index default_value, Index min, Index max,
                                    const std::string& help) {
  const Index value = settings_.get_integer(key, default_value, min, max);
  declared_.push_back({key, std::to_string(value), std::format("{}..{}", min, max), help, default_source_});
  return value;
}

std::size_t ParameterReader::read_choice(const std::string& key, std::size_t default_value,
                                         const std::vector<std::string>& names, const std::string& help) {
  const std::size_t position = settings_.get_choice(key, names, default_value);
  declared_.push_back({key, names.at(position), join(names, ", "), help});
  return position;
}

void ParameterReader::read_integers(const std::string& key, std::span<Index> fields, Index min, Index max,
                                    const std::string& help) {
  if (settings_.has(key)) {
    const std::vector<Index> values = settings_.get_integers(key, min, max);
    if (values.size() != fields.size())
      settings_.reject(key, std::format("has {} values; expected {}", values.size(), fields.size()));
    std::ranges::copy(values, fields.begin());
  }
  declared_.push_back({key, format_list(fields, "x"), std::format("{}..{}", min, max), help, default_source_});
}

void ParameterReader::read_double(const std::string& key, double& field, double min, double max,
                                  const std::string& help) {
  field = settings_.get_double(key, field, min, max);
  declared_.push_back({key, format_double(field), format_double(min) + ".." + format_double(max), help});
}

void ParameterReader::read_bool(const std::string& key, bool& field, const std::string& help) {
  read_enum(key, field, {"false", "true"}, help);
}

std::vector<ParameterInfo> ParameterReader::finish() const {
  std::vector<std::string> keys;
  keys.reserve(declared_.size());
  for (const auto& parameter : declared_) keys.push_back(parameter.key);
  settings_.require_known("hardware parameter", keys);
  return declared_;
}

}  // namespace tilebench
