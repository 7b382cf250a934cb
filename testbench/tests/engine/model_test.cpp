// The fast model and the testbench itself. Nothing here needs Verilator.
#include <set>

#include "models/base/files.hpp"
#include "models/base/text.hpp"
#include "models/engine/factory.hpp"
#include "models/engine/fast_engine.hpp"
#include "models/verilator/sources.hpp"
#include "support/test.hpp"
#include "testbench/rtl/regression.hpp"
#include "testbench/rtl/stimulus.hpp"

namespace tilebench::engine {
namespace {

using test::ContainsSubstring;
using Tamper = std::function<bool(pulp::AcceleratorPorts&, bool done)>;

/// The fast model, with its outputs changed on their way out.
class TamperedEngine final : public pulp::Accelerator {
 public:
  explicit TamperedEngine(Tamper tamper) : tamper_(std::move(tamper)) {}

  void reset() override {
    inner_->reset();
    ports_ = {};
  }
  std::uint32_t read(std::uint32_t offset) override { return inner_->read(offset); }
  void write(std::uint32_t offset, std::uint32_t value) override { inner_->write(offset, value); }
  bool idle() const override { return inner_->idle(); }
  bool tick(pulp::AcceleratorPorts& ports) override {
    ports_.grants = ports.grants;
    ports_.read_data = ports.read_data;
    const bool done = inner_->tick(ports_);
    ports = ports_;
    return tamper_(ports, done);
  }

 private:
  std::unique_ptr<pulp::Accelerator> inner_ = make_fast_engine({});
  pulp::AcceleratorPorts ports_;
  Tamper tamper_;
};

EngineMaker make_correct_engine(const Geometry& geometry = {}) {
  return [=](std::uint64_t) { return make_fast_engine(geometry); };
}
EngineMaker make_tampered_engine(const Tamper& tamper) {
  return [=](std::uint64_t) { return std::make_unique<TamperedEngine>(tamper); };
}
EngineMaker make_bit_flip(std::uint32_t bits) {
  return make_tampered_engine([=](pulp::AcceleratorPorts& ports, bool done) {
    ports.write_data[0] ^= bits;
    return done;
  });
}

CosimMismatch find_mismatch(const EngineMaker& model, const EngineMaker& rtl, const std::string& text) {
  const Case test = parse_case(text);
  return run_case({{}, model, rtl}, test, TestVector(test)).mismatch.value();
}

struct TimedJob {
  EngineJob job;
  Cycles cycles;
};

TimedJob measure_job(const Geometry& geometry, const JobSpec& spec) {
  const Case test{{spec}};
  const TestVector test_vector(test);
  const auto engine = make_fast_engine(geometry);
  EngineBench bench(*engine, geometry, test, test_vector);
  while (!bench.is_over()) bench.step();
  REQUIRE_FALSE(bench.get_violation());
  return {test_vector.jobs[0], bench.get_cycles()};
}

TEST_CASE("the model keeps the contract and equals the reference at any geometry") {
  const Geometry geometry = GENERATE(Geometry{1, 1, 1}, Geometry{12, 4, 9}, Geometry{3, 5, 2}, Geometry{2, 32, 32});
  const RegressionResult regression = run_regression(
      {geometry, make_correct_engine(geometry), make_correct_engine(geometry)}, make_cases(geometry, 5, 200), 1);
  INFO(geometry.format_geometry() << (regression.failures.empty() ? "" : regression.failures[0].mismatch->message));
  CHECK(regression.failures.empty());
  CHECK(regression.results.size() == 200);
}

TEST_CASE("a large job keeps the array 99% busy in every layout and alignment") {
  for (int bits = 0; bits < 16; ++bits) {
    const bool unaligned = (bits & 8) != 0;
    const JobSpec spec{.m = 48,
                       .k = unaligned ? 257 : 256,
                       .n = 48,
                       .fp16 = (bits & 4) != 0,
                       .transpose_a = (bits & 1) != 0,
                       .transpose_b = (bits & 2) != 0,
                       .skew = unaligned ? 1 : 0,
                       .pad = unaligned ? 2 : 0};
    CAPTURE(bits);
    CHECK(spec.m * spec.k * spec.n / 64.0 / measure_job({}, spec).cycles >= 0.99);
  }
}

TEST_CASE("the timing formula is exact where the manual says so, and close elsewhere") {
  Random random(3);
  const auto size = [&](int min, int max) { return static_cast<int>(random.next_between(min, max)); };
  const auto job_of = [&](int m, int k, int n) {
    return JobSpec{m,
                   k,
                   n,
                   size(0, 1) == 1,
                   size(0, 1) == 1,
                   size(0, 1) == 1,
                   size(0, 1) == 1,
                   size(0, 1) == 1,
                   static_cast<Addend>(size(0, 1))};
  };
  for (int i = 0; i < 100; ++i) {
    const TimedJob one_block = measure_job({}, job_of(size(1, 16), size(1, 16), size(1, 16)));
    CHECK(estimate_job_cycles({}, one_block.job) == one_block.cycles);
    const TimedJob long_sums = measure_job({}, job_of(size(1, 40), size(64, 100), size(1, 40)));
    CAPTURE(long_sums.job.m, long_sums.job.k, long_sums.job.n, long_sums.job.flags);
    CHECK(estimate_job_cycles({}, long_sums.job) == long_sums.cycles);
    const Geometry geometry{size(1, 12), size(1, 12), size(1, 9)};
    const TimedJob any = measure_job(geometry, job_of(size(1, 60), size(1, 60), size(1, 60)));
    CAPTURE(geometry.format_geometry(), any.job.m, any.job.k, any.job.n, any.job.flags);
    CHECK(estimate_job_cycles(geometry, any.job) == test::Approx(any.cycles).epsilon(0.3));
  }
}

TEST_CASE("from k = 64 on, the lanes keep up even with the most traffic") {
  for (int k = 64; k <= 81; ++k) {
    const TimedJob heaviest =
        measure_job({}, {.m = 48, .k = k, .n = 48, .transpose_b = true, .addend = Addend::matrix, .skew = 1});
    CAPTURE(k);
    CHECK(heaviest.cycles == 12 + (16 + 16 + 32) + 4 * k * 9 + 32);
  }
}

TEST_CASE("each of rows, cols and ports changes the time of a job") {
  const JobSpec spec{.m = 32, .k = 32, .n = 32, .fp16 = true};
  for (const Geometry& smaller : {Geometry{4, 8, 9}, Geometry{8, 4, 9}, Geometry{8, 8, 2}})
    CHECK(measure_job(smaller, spec).cycles > 1.5 * measure_job({}, spec).cycles);
}

TEST_CASE("a mismatch names the odd one out and the cycle of the wrong write") {
  const std::string job = "/shape=1x3x1";
  CHECK(find_mismatch(make_correct_engine(), make_bit_flip(1), job).odd_one_out == "rtl");
  CHECK(find_mismatch(make_bit_flip(1), make_correct_engine(), job).odd_one_out == "model");
  CHECK(find_mismatch(make_bit_flip(1), make_bit_flip(1), job).odd_one_out == "reference");
  CHECK(find_mismatch(make_bit_flip(1), make_bit_flip(2), job).odd_one_out == "unknown");

  // Nine register writes, then the trigger; the one write is in the cycle before the event.
  const CosimMismatch mismatch = find_mismatch(make_correct_engine(), make_bit_flip(1), job);
  CHECK(mismatch.kind == "wrong-value");
  CHECK(mismatch.cycle == 9 + measure_job({}, {1, 3, 1}).cycles - 1);
  CHECK_THAT(mismatch.message, ContainsSubstring("c[0,0] of job 1"));
}

TEST_CASE("the monitor knows each breach of the contract") {
  const auto breach = [](const Tamper& tamper) {
    return find_mismatch(make_correct_engine(), make_tampered_engine(tamper), "stall=50/shape=3x3x3,pad=1");
  };
  using Ports = pulp::AcceleratorPorts;
  CHECK(breach([](Ports& ports, bool done) { return ports.address[0] += 1 << 20, done; }).kind == "out-of-bounds");
  CHECK_THAT(breach([](Ports& ports, bool done) { return ports.address[2] += 4, done; }).message,
             ContainsSubstring("outside c"));
  CHECK_THAT(
      breach([noise = 0](Ports& ports, bool done) mutable { return ports.write_data[1] = ++noise, done; }).message,
      ContainsSubstring("is refused, but then"));
  CHECK_THAT(breach([](Ports&, bool) { return true; }).message, ContainsSubstring("done_o with no job pending"));
  CHECK_THAT(breach([](Ports& ports, bool) { return ports.writes != 0; }).message,
             ContainsSubstring("without writing c[0,0]"));
  CHECK(breach([](Ports&, bool) { return false; }).kind == "hang");
}

TEST_CASE("a failure shrinks to the smallest case that shows it") {
  const auto fifth_word_wrong = make_tampered_engine([](pulp::AcceleratorPorts& ports, bool done) {
    ports.write_data[4] ^= 1;
    return done;
  });
  const Case large = parse_case("stall=30,pause=2/shape=20x30x25,ta=1,addend=bias,pad=3/shape=9x9x9");
  const RegressionResult regression = run_regression({{}, make_correct_engine(), fifth_word_wrong}, {large}, 1);
  REQUIRE(regression.failures.size() == 1);
  CHECK(to_text(regression.failures[0].test) == "/shape=1x1x5");
}

TEST_CASE("cases print and parse back, and bad ones are refused") {
  for (const Case& test : make_cases({}, 9, 400)) REQUIRE(parse_case(to_text(test)) == test);
  CHECK_THROWS_WITH(parse_case("stall=30"), ContainsSubstring("1 to 8 jobs"));
  CHECK_THROWS_WITH(parse_case("stall=100/shape=1x1x1"), ContainsSubstring("stall"));
  CHECK_THROWS_WITH(parse_case("/shap=1x1x1"), ContainsSubstring("shape"));
  CHECK_THROWS_WITH(parse_case("/shape=1x1"), ContainsSubstring("MxKxN"));
  CHECK_THROWS_WITH(parse_case("/shape=99999x99999x99999"), ContainsSubstring("too large"));
}

TEST_CASE("the written plan names exactly the coverage points") {
  std::set<std::string> planned, coded;
  for (const std::string& line :
       split(read_file(test::get_source_directory() / "docs/developer/verification-plan.md"), '\n')) {
    const std::vector<std::string> cells = split(line, '|');
    if (cells.size() != 6) continue;
    const std::vector<std::string> pieces = split(cells[4], '`');
    for (std::size_t i = 1; i < pieces.size(); i += 2) {
      const std::vector<std::string> halves = split(pieces[i], '.');
      for (const std::string& prefix : split(halves.at(0), '/')) planned.insert(prefix + "." + halves.at(1));
    }
  }
  const FunctionalCoverage coverage({});
  for (const CoveragePoint& point : coverage.get_points()) coded.insert(point.name);
  CHECK(planned == coded);
}

TEST_CASE("a directory of sources reads the same however it was saved, packages first") {
  const TemporaryDirectory directory;
  write_file(directory.get_path() / "a.sv", "\xEF\xBB\xBFmodule a;\r\nendmodule\r\n");
  write_file(directory.get_path() / "lib/b.SV", "package b;\n  import z::*;\nendpackage\n");
  write_file(directory.get_path() / "z.sv", "  package\tz ;  // Types.\nendpackage\n");
  for (const char* other : {"a.svh", "notes.txt", ".git/old.sv", ".a.sv"}) write_file(directory.get_path() / other, "");
  const RtlSources sources = read_rtl(directory.get_path());
  CHECK(sources.files.at("a.sv") == "module a;\nendmodule\n");
  CHECK(list_compile_order(sources) == std::vector<std::string>{"z.sv", "lib/b.SV", "a.sv"});
  CHECK_THROWS_WITH(read_rtl(directory.get_path() / "a.sv"), ContainsSubstring("not a directory"));
  CHECK_THROWS_WITH(read_rtl(TemporaryDirectory().get_path()), ContainsSubstring("no .sv"));
}

}  // namespace
}  // namespace tilebench::engine
