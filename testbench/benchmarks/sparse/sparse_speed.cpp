// Host CPU time of each stage of a sparse run on a whole GC200, and of reading a pattern.

#include <ctime>
#include <print>

#include "kernels/ipu_sparse/planner.hpp"
#include "kernels/ops/sparse_fc.hpp"
#include "kernels/tensor/patterns.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "sim/sparse_files/sparse_file.hpp"
#include "testbench/check/check.hpp"

namespace tilebench {
namespace {

template <class Work>
double measure_cpu_seconds(Work work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

struct SparseCase {
  std::string name;
  Index batch;
  PatternSpec spec;
  std::string sparsity = "dynamic";
  std::string strategy = "auto";
  Passes passes{};
};

void time_case(const Hardware& hardware, const SparseCase& one) {
  Workload workload;
  const double generate = measure_cpu_seconds([&] {
    auto pattern = std::make_shared<const SparsePattern>(generate_pattern(one.spec));
    workload = lower(SparseFcLayer{std::move(pattern), one.batch, DType::fp16, false, one.passes});
  });
  std::shared_ptr<const Plan> plan;
  const double planning = measure_cpu_seconds([&] {
    plan = ipu::sparse::make_planner().create_plan(
        {hardware,
         workload,
         Strategy(one.strategy),
         {.ipu = {.static_sparsity = one.sparsity == std::string_view("static")}}});
  });
  Tensors tensors = generate_realistic_stimulus(workload, 1);
  Timing timing;
  const double simulate = measure_cpu_seconds([&] { timing = run_plan(*plan, tensors, {}); });
  std::print("{:44} {:8.3f} {:8.3f} {:8.3f} {:7.2f} {:7}\n", one.name, generate, planning, simulate,
             static_cast<double>(workload.count_macs()) / simulate / 1e9, timing.counters.at("sparse.spill_steps"));
}

void time_reader() {
  const SparsePattern pattern = generate_pattern({.rows = 4096, .columns = 4096, .density = 1.0 / 16});
  std::string text =
      std::format("%%MatrixMarket matrix coordinate real general\n4096 4096 {}\n", pattern.get_nonzero_count());
  for (Index row = 0; row < pattern.rows; ++row) {
    for (Index entry = pattern.row_starts[row]; entry < pattern.row_starts[row + 1]; ++entry) {
      text += std::format("{} {} {:.8e}\n", row + 1, pattern.column_of[entry] + 1, 1 / static_cast<double>(entry + 1));
    }
  }
  const double seconds = measure_cpu_seconds([&] { parse_matrix_market(text, "benchmark"); });
  std::print("\nMatrix Market: {} entries in {:.3f} s, {:.0f} MB/s\n", pattern.get_nonzero_count(), seconds,
             static_cast<double>(text.size()) / seconds / 1e6);
}

}  // namespace
}  // namespace tilebench

int main() {
  using namespace tilebench;
  const PatternSpec square{.rows = 4096, .columns = 4096, .density = 1.0 / 16};
  const PatternSpec blocks{.rows = 4096, .columns = 4096, .density = 1.0 / 16, .block = 16};
  const PatternSpec skewed{.kind = PatternSpec::Distribution::skewed, .rows = 2048, .columns = 512, .density = 0.02};
  const Passes training{.grad_input = true, .grad_weights = true, .update = true};
  const std::vector<SparseCase> cases{
      {"256x4096x4096 at 1/16", 256, square},
      {"256x4096x4096 at 1/16, static", 256, square, "static"},
      {"256x4096x4096 at 1/16, 16x16", 256, blocks},
      {"256x4096x4096 at 1/16, training", 256, square, "dynamic", "auto", training},
      {"256x4096x4096 at 1/16, 16x16, training", 256, blocks, "dynamic", "auto", training},
      {"1x4099x4093 at 1/16", 1, {.rows = 4093, .columns = 4099, .density = 1.0 / 16}},
      {"16x512x2048 at 0.02, skewed, poplibs", 16, skewed, "dynamic", "poplibs"},
      {"4x100000x100000 at 1e-4", 4, {.rows = 100'000, .columns = 100'000, .density = 1e-4}},
      {"4x100000x100000 at 1e-4, static", 4, {.rows = 100'000, .columns = 100'000, .density = 1e-4}, "static"},
      {"4x64x64 at 0.1", 4, {.rows = 64, .columns = 64}}};
  const Hardware hardware = load_hardware("ipu-gc200");
  std::print("{:44} {:>8} {:>8} {:>8} {:>7} {:>7}\n", "fp16, CPU seconds", "pattern", "plan", "simulate", "GMAC/s",
             "spills");
  for (const SparseCase& one : cases) time_case(hardware, one);
  time_reader();
}
