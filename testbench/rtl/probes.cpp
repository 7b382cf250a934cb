#include "testbench/rtl/probes.hpp"

#include <map>

#include "models/base/files.hpp"
#include "models/base/text.hpp"
#include "models/engine/fast_engine.hpp"

namespace tilebench::engine {
namespace {

/// A line of Verilator's coverage data reads C '\1KEY\2VALUE\1KEY\2VALUE...' COUNT.
std::string parse_field(const std::string& line, const std::string& key) {
  const std::size_t found = line.find('\1' + key + '\2');
  if (found == std::string::npos) return "";
  const std::size_t begin = found + key.size() + 2;
  return line.substr(begin, line.find_first_of("\1'", begin) - begin);
}

LineCoverage parse_coverage(std::string_view data) {
  std::map<std::tuple<std::string, Index, std::string>, bool> reached;
  for (const std::string& line : split(data, '\n')) {
    if (!line.starts_with("C '")) continue;
    const std::string file = std::filesystem::path(parse_field(line, "f")).filename();
    const std::string branch = parse_field(line, "n") + parse_field(line, "o");
    reached[{file, parse_integer(parse_field(line, "l")).value_or(0), branch}] |= !line.ends_with(" 0");
  }
  LineCoverage coverage{std::ssize(reached), {}};
  for (const auto& [point, ran] : reached)
    if (!ran) coverage.missed.push_back(std::get<0>(point) + ":" + std::to_string(std::get<1>(point)));
  return coverage;
}

}  // namespace

CosimConfig compare_with_model(const RtlDesign& design, const Geometry& geometry, bool lockstep) {
  return {geometry, [geometry](std::uint64_t) { return make_fast_engine(geometry); },
          [&design](std::uint64_t seed) { return design.instantiate(seed); }, lockstep};
}

void write_waveform(const RtlSources& sources, const Geometry& geometry, bool lockstep, const Case& test, bool fails,
                    const std::filesystem::path& file) {
  constexpr int max_attempts = 16;
  const RtlDesign design(sources, geometry, Probe::waveform);
  CosimConfig cosim_config = compare_with_model(design, geometry, lockstep);
  const TestVector test_vector(test);
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    cosim_config.rtl = [&](std::uint64_t seed) { return design.instantiate(seed + attempt, file); };
    if (run_case(cosim_config, test, test_vector).mismatch || !fails) return;
  }
}

double LineCoverage::compute_percent() const {
  return points == 0 ? 0 : 100 * (1 - static_cast<double>(missed.size()) / static_cast<double>(points));
}

LineCoverage measure_line_coverage(const RtlSources& sources, const Geometry& geometry,
                                   const std::vector<Case>& cases) {
  const TemporaryDirectory directory;
  const std::filesystem::path data = directory.get_path() / "coverage.dat";
  auto engine = RtlDesign(sources, geometry, Probe::line_coverage).instantiate(1, data);
  for (const Case& test : cases) {
    const TestVector test_vector(test);
    for (EngineBench bench(*engine, geometry, test, test_vector); !bench.is_over();) bench.step();
  }
  engine.reset();
  return parse_coverage(read_file(data));
}

}  // namespace tilebench::engine
