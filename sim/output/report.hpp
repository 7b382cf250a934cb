// One HTML file that holds its data, its scripts and Chart.js, and so works offline. The views are in page/.
#pragma once

#include <filesystem>

#include "sim/output/json.hpp"

namespace tilebench {

struct NamedResults {
  std::string name;
  ResultsFile file;
};

/// Two files are also shown side by side.
void write_report(const std::filesystem::path& path, const std::vector<NamedResults>& files);
void write_report(const std::filesystem::path& path, const ResultSet& results);

}  // namespace tilebench
