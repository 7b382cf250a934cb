// Results as tidy CSV: a row for each result and a column for each variable.
#pragma once

#include <set>

#include "sim/output/result.hpp"

namespace tilebench {

/// The columns depend on the results, so a stream is read twice: once to include each result, and once for the rows.
class CsvTable {
 public:
  /// Takes the version and the hardware from `head`.
  explicit CsvTable(const ResultSet& head) : version_(head.version), hardware_(head.hardware) {}

  void add_columns(const Result& result);
  std::string format_header() const;
  std::string format_row(const Result& result) const;

 private:
  using CsvCells = std::vector<std::pair<std::string, std::string>>;

  CsvCells make_cells(const Result& result) const;
  std::string get_parameter(const Result& result, const std::string& key) const;

  std::string version_;
  decltype(ResultSet::hardware) hardware_;
  std::set<std::string> parameters_;
  std::set<std::string> settings_;
  std::set<std::string> causes_;
  std::set<std::string> counters_;
};

std::string format_results_csv(const ResultSet& set);

/// Quoted where needed, and with a leading apostrophe if a spreadsheet would take it for a formula.
std::string escape_csv_field(std::string_view text);

}  // namespace tilebench
