#include "harness.hpp"
#include "sim/output/csv.hpp"
#include "sim/output/json.hpp"

void read_input(std::string_view contents) {
  const auto file = tilebench::parse_results(contents, "input.json");
  tilebench::format_results_csv(file.set);
  tilebench::format_results_json(file.set);
}
