// The sparse model against Bow silicon. The rates are Graphcore's (graphcore-research/sparsity-benchmarks), read off
// its plots to 2-3%: fp16, square weights, non-zero FLOPs only, each at its best batch size.

#include <algorithm>
#include <numeric>
#include <print>

#include "kernels/ipu_sparse/planner.hpp"
#include "kernels/ops/sparse_fc.hpp"
#include "kernels/tensor/patterns.hpp"
#include "sim/hardware/hardware_file.hpp"

namespace tilebench {
namespace {

struct Measured {
  Index size;
  Index block;
  Index one_in;
  double teraflops;
};

const std::vector<Measured> dynamic_rates{
    {4096, 1, 4, 9.63},  {4096, 1, 32, 3.73},  {4096, 4, 16, 14.4},  {4096, 8, 16, 21.3}, {4096, 16, 4, 55.1},
    {4096, 16, 8, 39.1}, {4096, 16, 16, 27.1}, {4096, 16, 32, 15.5}, {512, 16, 16, 6.51}, {8192, 16, 16, 21.9}};
const std::vector<Measured> static_rates{{4096, 1, 4, 11.7},   {4096, 1, 16, 10.5}, {4096, 1, 32, 8.64},
                                         {4096, 4, 16, 21.6},  {4096, 8, 16, 49.1}, {4096, 16, 8, 68.4},
                                         {4096, 16, 32, 35.8}, {512, 16, 16, 20.1}, {8192, 16, 16, 62.3}};

struct Modelled {
  double teraflops = 0;
  Index batch = 0;
  std::string plan{};
  double spill_steps = 0;
};

Modelled find_best_over_batches(const Hardware& bow, const std::string& sparsity, const Measured& row) {
  const auto pattern = std::make_shared<const SparsePattern>(generate_pattern(
      {.rows = row.size, .columns = row.size, .density = 1 / static_cast<double>(row.one_in), .block = row.block}));
  const double megahertz = bow.parameters.get_double("clock_mhz", 0, 1, 1e5);
  Modelled best;
  for (Index batch = 16; batch <= 16384; batch *= 4) {
    Workload workload = lower(SparseFcLayer{pattern, batch, DType::fp16});
    if (sparsity == "static") workload.partials = DType::fp16;
    try {
      const auto plan = ipu::sparse::make_planner().create_plan(
          {bow, workload, Strategy("poplibs"), {.ipu = {.static_sparsity = sparsity == std::string_view("static")}}});
      const Timing timing = plan->estimate();
      const double rate =
          2e-6 * static_cast<double>(workload.count_macs()) / static_cast<double>(timing.cycles) * megahertz;
      if (rate > best.teraflops)
        best = {rate, batch, plan->get_summary().text, timing.counters.at("sparse.spill_steps")};
    } catch (const Infeasible&) {
      continue;
    }
  }
  return best;
}

void compare(const Hardware& bow, const std::string& sparsity, const std::vector<Measured>& rows) {
  std::print("{:8} {:>5} {:>5} {:>7} {:>7} {:>7} {:>6} {:>6} {:>6}  plan\n", sparsity, "size", "block", "density",
             "silicon", "model", "ratio", "batch", "spills");
  std::vector<double> factors;
  for (const Measured& row : rows) {
    const Modelled model = find_best_over_batches(bow, sparsity, row);
    const double ratio = model.teraflops / row.teraflops;
    factors.push_back(std::max(ratio, 1 / ratio));
    std::print("{:8} {:5} {:5} {:>7} {:7.1f} {:7.1f} {:6.2f} {:6} {:6}  {}\n", "", row.size, row.block,
               std::format("1/{}", row.one_in), row.teraflops, model.teraflops, ratio, model.batch, model.spill_steps,
               model.plan);
  }
  std::ranges::sort(factors);
  const double median = (factors[factors.size() / 2] + factors[(factors.size() - 1) / 2]) / 2;
  const double mean = std::accumulate(factors.begin(), factors.end(), 0.0) / static_cast<double>(factors.size());
  std::print("{}: median {:.2f}x off, mean {:.2f}x, worst {:.2f}x\n\n", sparsity, median, mean, factors.back());
}

}  // namespace
}  // namespace tilebench

int main() {
  using namespace tilebench;
  const Hardware bow = load_hardware("ipu-bow");
  compare(bow, "dynamic", dynamic_rates);
  compare(bow, "static", static_rates);
}
