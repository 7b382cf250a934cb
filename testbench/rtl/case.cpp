#include "testbench/rtl/case.hpp"

#include <algorithm>
#include <limits>

#include "models/base/settings.hpp"
#include "models/base/text.hpp"

namespace tilebench::engine {
namespace {

constexpr int any = std::numeric_limits<int>::max();
constexpr int max_size = 1 << 17;
constexpr Index max_macs = 1 << 24;
constexpr Index max_elements = 1 << 21;
constexpr std::size_t max_jobs = 8;

using EnumNames = std::vector<std::string>;

/// Lists each key once, for both printing and parsing.
template <class Visitor>
void visit_keys(Visitor& visit, Case& test) {
  visit.visit_number("seed", test.seed, 0, any);
  visit.visit_number("stall", test.stall, 0, 95);
  visit.visit_number("burst", test.burst, 1, 256);
  visit.visit_number("pause", test.pause, 0, 1000);
  visit.visit_number("reset", test.reset_at, 0, 1'000'000);
  visit.visit_number("pokes", test.pokes, 0, 1);
}

template <class Visitor>
void visit_keys(Visitor& visit, JobSpec& job) {
  visit.visit_triple("shape", job.m, job.k, job.n, 1);
  visit.visit_choice("type", job.fp16, {"int8", "fp16"});
  visit.visit_number("ta", job.transpose_a, 0, 1);
  visit.visit_number("tb", job.transpose_b, 0, 1);
  visit.visit_number("wide-c", job.wide_c, 0, 1);
  visit.visit_number("wide-d", job.wide_d, 0, 1);
  visit.visit_choice("addend", job.addend, {"none", "matrix", "in-place", "bias", "previous"});
  visit.visit_choice("values", job.values, {"plain", "special", "tiny", "close"});
  visit.visit_number("skew", job.skew, 0, 3);
  visit.visit_number("pad", job.pad, 0, max_size);
  visit.visit_number("seed", job.seed, 0, any);
  visit.visit_triple("from", job.from_m, job.from_k, job.from_n, 0);
}

struct CasePrinter {
  void visit_number(const char* key, int value, int min, int /*max*/) {
    if (value != min) pairs.push_back(std::format("{}={}", key, value));
  }
  template <class Enum>
  void visit_choice(const char* key, Enum value, const EnumNames& names) {
    if (value != Enum{}) pairs.push_back(std::format("{}={}", key, names[static_cast<std::size_t>(value)]));
  }
  void visit_triple(const char* key, int m, int k, int n, int default_value) {
    if (default_value != 0 || m != 0 || k != 0 || n != 0) pairs.push_back(std::format("{}={}x{}x{}", key, m, k, n));
  }

  EnumNames pairs;
};

struct CaseParser {
  template <class Number>
  void visit_number(const char* key, Number& value, int min, int max) {
    known.emplace_back(key);
    value = static_cast<Number>(settings.get_integer(key, min, min, max));
  }
  template <class Enum>
  void visit_choice(const char* key, Enum& value, const EnumNames& names) {
    known.emplace_back(key);
    value = static_cast<Enum>(settings.get_choice(key, names));
  }
  void visit_triple(const char* key, int& m, int& k, int& n, int default_value) {
    known.emplace_back(key);
    std::vector<Index> sizes = settings.get_integers(key, 0, max_size);
    if (!settings.has(key)) sizes.assign(3, default_value);
    if (sizes.size() != 3) settings.reject(key, "should be MxKxN");
    std::tie(m, k, n) = std::tuple<int, int, int>(sizes[0], sizes[1], sizes[2]);
  }

  Settings settings;
  EnumNames known;
};

template <class Part>
std::string print_part(Part part) {
  CasePrinter printer;
  visit_keys(printer, part);
  return join(printer.pairs, ",");
}

template <class Part>
Part parse_part(std::string_view text) {
  CaseParser parser;
  for (const std::string& pair : split(text, ',')) {
    if (pair.empty()) continue;
    const std::vector<std::string> sides = split(pair, '=');
    if (sides.size() != 2) throw InputError(std::format("--case: '{}' should be KEY=VALUE", pair));
    parser.settings.set(sides[0], {sides[1], "--case"});
  }
  Part part;
  visit_keys(parser, part);
  parser.settings.require_known("key", parser.known);
  return part;
}

void require_small(const JobSpec& job) {
  const Index m = job.m, k = job.k, n = job.n;
  const Index elements = m * k + k * n + m * n + job.pad * (m + k + n);
  if (m * k * n > max_macs || elements > max_elements)
    throw InputError(std::format("--case: {} is too large; a job has at most {} products and {} elements",
                                 job.format_shape(), format_thousands(max_macs), format_thousands(max_elements)));
}

}  // namespace

std::string JobSpec::format_shape() const { return std::format("{}x{}x{}", m, k, n); }

std::string to_text(const Case& test) {
  std::string text = print_part(test);
  for (const JobSpec& job : test.jobs) text += "/" + print_part(job);
  return text;
}

Case parse_case(std::string_view text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() < 2 || parts.size() > max_jobs + 1)
    throw InputError(std::format("--case: give 1 to {} jobs, each after a '/', as in stall=30/shape=5x9x7", max_jobs));
  Case test = parse_part<Case>(parts[0]);
  for (std::size_t i = 1; i < parts.size(); ++i) require_small(test.jobs.emplace_back(parse_part<JobSpec>(parts[i])));
  return test;
}

}  // namespace tilebench::engine
