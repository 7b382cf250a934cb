// Results as JSON. Bytes of a name that are not UTF-8 are written as U+FFFD.
#pragma once

#include <functional>

#include "sim/output/result.hpp"

namespace tilebench {

/// Incremented when a field changes its meaning or is removed.
inline constexpr int results_format = 1;

struct ResultsFile {
  ResultSet set;
  std::vector<std::string> axes{};  ///< The keys that a sweep varied.
};

/// Writes a file one result at a time, a line each.
class ResultsWriter {
 public:
  using Output = std::function<void(std::string_view)>;

  /// Takes all but the results from `head`.
  ResultsWriter(Output output, const ResultSet& head, const std::vector<std::string>& axes = {});

  void add(const Result& result);
  /// `result` is the output of format_result_json.
  void add_json(std::string_view result);
  /// Host time stays outside the results, so that those compare byte for byte.
  void finish(std::optional<double> host_seconds = {});

 private:
  Output output_;
  bool empty_ = true;
};

std::string format_results_json(const ResultSet& set, std::optional<double> host_seconds = {});
/// `name` is used in error messages.
ResultsFile parse_results(std::string_view text, const std::string& name);

/// One result, on one line.
std::string format_result_json(const Result& result);
Result parse_result(std::string_view text, const std::string& name);

/// The text as a JSON string, with its quotes.
std::string quote_json(std::string_view text);

}  // namespace tilebench
