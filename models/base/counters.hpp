// Declarations of the counters that results report.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tilebench {

struct CounterInfo {
  std::string_view name;
  std::string_view unit;
  std::string_view help;
};

/// Counter values, keyed by CounterInfo::name.
using CounterValues = std::map<std::string, double>;

template <class Number>
void set_counter(CounterValues& values, const CounterInfo& counter, Number value) {
  values[std::string(counter.name)] = static_cast<double>(value);
}

/// Returns 0 if `values` has no entry for `counter`.
inline double get_counter(const CounterValues& values, const CounterInfo& counter) {
  const auto entry = values.find(std::string(counter.name));
  return entry == values.end() ? 0 : entry->second;
}

}  // namespace tilebench
