// Plans that need the compiler: users' kernels and exported ones.
#include "kernels/pulp/dense/export.hpp"
#include "layers.hpp"
#include "models/base/files.hpp"
#include "models/base/process.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "sim/scenario/run_options.hpp"
#include "support/test.hpp"

namespace tilebench::test {
namespace {

std::string make_kernel_strategy(const TemporaryDirectory& directory, const std::string& k_end) {
  const auto file = directory.get_path() / "mine.c";
  write_file(file, R"(#include "pmsis.h"
void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  for (int i = pi_core_id(); i < m; i += NUM_CORES)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (volatile int p = 0; )" +
                       k_end + R"(; p++) sum += a[i * k + p % k] * b[p % k * n + j];
      c[i * n + j] = sum;
    }
})");
  return "kernel=" + file.string();
}

pulp::SelfTest run_exported_test(const PlannerFixture& bench, const Workload& workload, const std::string& strategy,
                                 bool plain_c, const std::function<void(pulp::Sources&)>& edit = {}) {
  const Hardware hardware = load_hardware(bench.hardware, bench.set);
  const pulp::ClusterConfig cluster = pulp::read_config(hardware);
  auto exported =
      pulp::export_kernel({hardware, workload, Strategy(strategy), read_layer_options(bench.options).compile}, cluster);
  if (edit) edit(exported.sources);
  return pulp::run_self_test(exported.sources, cluster, plain_c);
}

ProcessResult run_tilebench(std::vector<std::string> words) {
  words.insert(words.begin(), get_build_directory() / "tilebench");
  return run_process(words);
}

}  // namespace

TEST_CASE("a user's kernel trains a layer larger than L1, with transposes charged apart") {
  const TemporaryDirectory directory;
  const std::string strategy = make_kernel_strategy(directory, "p < k");
  const PlannerFixture small{"pulp-open", {{"l1.size_bytes", "24576"}}};
  const auto plan = small.plan(lower(FcLayer{{19, 50, 37}, DType::fp32, true, {true, true, true, true}}), strategy);
  CHECK(plan->get_steps().front().layout.get_tile_count() > 1);
  CHECK(verify_plan(*plan).empty());
  CHECK(simulate(*plan).breakdown.at("transpose") > 0);
  CHECK(plan->get_summary().text == strategy);

  const auto plain = PlannerFixture{"pulp-open", {{"core.zfinx", "false"}}, {{"placement", "l1"}}}.plan(
      make_matmul_workload({17, 9, 13, 2}), strategy);
  CHECK(verify_plan(*plain).empty());
  CHECK(!simulate(*plain).breakdown.contains("transpose"));
  CHECK_THROWS_AS(PlannerFixture{}.plan(make_matmul_workload({4, 4, 4}, DType::int8), strategy), Infeasible);
}

TEST_CASE("a user's kernel that is wrong or never ends is caught") {
  const TemporaryDirectory directory;
  CHECK(!verify_plan(
             *PlannerFixture{}.plan(make_matmul_workload({9, 9, 9}), make_kernel_strategy(directory, "p < k - 1")))
             .empty());
  CHECK_THROWS_AS(PlannerFixture{}.plan(make_matmul_workload({2, 2, 2}), make_kernel_strategy(directory, "p >= 0")),
                  SimulationFault);
}

TEST_CASE("an exported kernel passes its self-test in both forms") {
  const SlidingAxis axis{.image = 6, .window = 3, .pad_begin = 1, .pad_end = 1, .positions = 6};
  const Workload patches = lower(ConvLayer{
      .batch = 2, .in_channels = 3, .out_channels = 5, .axes = {axis, axis}, .bias = true, .type = DType::int8});
  const Workload halves = lower(FcLayer{{5, 21, 9}, DType::fp16, true, {true, true, true, true}});
  const PlannerFixture in_l1{"pulp-open", {{"core.zfinx", "false"}}, {{"placement", "l1"}}};
  for (const bool plain_c : {false, true}) {
    CHECK_THAT(run_exported_test({}, patches, "unroll=2x2,tile=30x16x5", plain_c).output,
               ContainsSubstring("passed in"));
    CHECK_THAT(run_exported_test(in_l1, halves, "k=2,unroll=2x1,tile=4x8x8", plain_c).output,
               ContainsSubstring("passed in"));
  }
}

TEST_CASE("the self-test notices a skipped slice of a reduction") {
  const pulp::SelfTest test =
      run_exported_test({}, make_matmul_workload({6, 40, 6}), "k=4,unroll=1x1", true, [](pulp::Sources& sources) {
        std::string& loops = sources.at("loops_plain.c");
        loops.replace(loops.find("slice = 1"), 9, "slice = 2");
      });
  CHECK(!test.passed);
  CHECK_THAT(test.output, ContainsSubstring("fwd is wrong"));
}

TEST_CASE("export kernel writes a program that exec runs, and overwrites no edits") {
  const TemporaryDirectory directory;
  const std::vector<std::string> command{"export",     "kernel",     "--shape", "9x20x7",
                                         "--strategy", "unroll=2x2", "--out",   directory.get_path()};
  const ProcessResult exported = run_tilebench(command);
  REQUIRE(exported.status == 0);
  CHECK_THAT(exported.output, ContainsSubstring("CORE-V   passed in") && ContainsSubstring("plain C  passed in"));

  std::vector<std::string> run{"exec", "--hardware", "pulp-open"};
  for (const auto& file : std::filesystem::directory_iterator(directory.get_path())) {
    if (file.path().extension() == ".c") run.push_back(file.path());
  }
  const ProcessResult ran = run_tilebench(run);
  CHECK(ran.status == 0);
  CHECK_THAT(ran.output, ContainsSubstring("passed in"));

  write_file(directory.get_path() / "tiler.c", "// mine\n");
  CHECK(run_tilebench(command).status == 2);
  CHECK(read_file(directory.get_path() / "tiler.c") == "// mine\n");
}

}  // namespace tilebench::test
