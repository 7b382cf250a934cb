// Builds a partition of our own, writes it as a mapping file, and ranks it beside the planner's.
// The layer has 100 rows, which is 6 AMP blocks and a rest of 4. Whole blocks get 10 tiles each, which split n; the
// rest goes to 4 tiles, which split k.
#include <iostream>

#include "kernels/ipu/dense_planner.hpp"
#include "kernels/ipu/mapping.hpp"
#include "kernels/tensor/regions.hpp"
#include "models/base/files.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "testbench/check/check.hpp"

using namespace tilebench;

int main() try {
  constexpr MatmulShape shape{.m = 100, .k = 256, .n = 500};
  const Hardware hardware = load_hardware("ipu-gc200", {{"tiles", "64"}});
  const Workload workload = lower(MatmulLayer{shape, DType::fp32});

  std::vector<ipu::Task> tasks;
  const auto add = [&](Interval m, Interval k, Interval n) {
    tasks.push_back({.tile = static_cast<int>(tasks.size()), .region = {{{0, 1}, m, k, n}}});
  };
  for (const Regions& columns : split_regions(Regions{{0, shape.n}}, {.max_parts = 10})) {
    for (Index row = 0; row < 96; row += 16) add({row, row + 16}, {0, shape.k}, columns[0]);
  }
  for (const Regions& terms : split_regions(Regions{{0, shape.k}}, {.grain = 8, .max_parts = 4}))
    add({96, shape.m}, terms[0], {0, shape.n});

  const ipu::Schedule schedule{.method = {.held = ipu::m_axis}, .rounds = {tasks}};
  write_file("mapping.txt", ipu::mapping_text(workload, {&schedule, 1}));

  for (const char* strategy : {"mapping=mapping.txt", "auto"}) {
    const auto plan = ipu::plan_dense({hardware, workload, Strategy(strategy), {}});
    const std::string fault = exact_fault(workload, *plan);
    std::cout << strategy << ": " << plan->estimate().cycles << " cycles, " << (fault.empty() ? "pass" : fault) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
