// Host CPU time of planning and of checked IPU runs, beside one oneDNN sgemm of the same shape.
#include <dnnl.h>
#include <print>

#include <ctime>

#include "kernels/ipu/dense_planner.hpp"
#include "kernels/ipu/search.hpp"
#include "models/base/parallel.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "testbench/check/check.hpp"

namespace tilebench::ipu {
namespace {

class CpuClock {
 public:
  /// Since the last lap.
  double read_lap_time() {
    const std::clock_t start = std::exchange(start_, std::clock());
    return static_cast<double>(start_ - start) / CLOCKS_PER_SEC;
  }

 private:
  std::clock_t start_ = std::clock();
};

double measure_sgemm_seconds(const MatmulShape& shape) {
  const auto [m, k, n, groups] = shape;
  const std::vector<float> a(m * k, 1);
  const std::vector<float> b(k * n, 1);
  std::vector<float> c(m * n);
  CpuClock clock;
  double seconds = 0;
  for (int run = 0; run < 2; ++run) {
    dnnl_sgemm('N', 'N', m, n, k, 1, a.data(), k, b.data(), n, 0, c.data(), n);
    seconds = clock.read_lap_time();
  }
  return seconds;
}

void time_run(const Hardware& hardware, const MatmulShape& shape, DType type, DType partials) {
  Workload workload = lower(MatmulLayer{shape, type});
  workload.partials = partials;
  CpuClock clock;
  const auto plan = plan_dense({hardware, workload, Strategy("auto"), {}});
  const double planning = clock.read_lap_time();
  double simulating = 0;
  const ExactReport report = check_exact(
      workload, CheckOptions::from_summary(plan->get_summary(), 1, count_host_cores()), [&](Tensors& tensors) {
        CpuClock inner;
        run_plan(*plan, tensors, {count_host_cores()});
        simulating += inner.read_lap_time();
      });
  const double running = clock.read_lap_time();
  if (report.mismatch) throw SimulationFault(describe(*report.mismatch, workload, *plan));
  std::print("{:<20}{:<11}{:>8.3f}{:>10.3f}{:>8.3f}{:>8.3f}\n", format_shape({shape.m, shape.k, shape.n}),
             get_name(type) + "/" + get_name(partials), planning, simulating, running - simulating,
             measure_sgemm_seconds(shape));
}

void time_search(const Hardware& hardware) {
  Index candidates = 0;
  CpuClock clock;
  for (Index size = 64; size <= 4096; size += 64) {
    const DenseProblem problem{read_config(hardware), lower(MatmulLayer{{size, 4160 - size, size + 1}, DType::fp16})};
    const CostModel model(problem, 0, CostModelKind::detailed);
    candidates += search(problem, std::array{SearchedStep{&model, {}}}, 1, problem.config.memory_bytes, 4).candidates;
  }
  std::print("search: {:.2f} million candidates a second\n",
             static_cast<double>(candidates) / clock.read_lap_time() / 1e6);
}

}  // namespace
}  // namespace tilebench::ipu

int main() try {
  using namespace tilebench;
  const Hardware hardware = load_hardware("ipu-gc200");
  ipu::time_search(hardware);
  std::print("{:<20}{:<11}{:>8}{:>10}{:>8}{:>8}\n", "CPU seconds", "types", "plan", "simulate", "check", "sgemm");
  for (const MatmulShape shape : {MatmulShape{8, 8, 8},
                                  {512, 512, 512},
                                  {1, 8192, 8192},
                                  {100003, 67, 31},
                                  {61, 100003, 59},
                                  {2039, 2053, 2063},
                                  {4096, 4096, 4096}})
    ipu::time_run(hardware, shape, DType::fp16, DType::fp32);
  ipu::time_run(hardware, {4096, 4096, 4096}, DType::fp16, DType::fp16);
  ipu::time_run(hardware, {4096, 4096, 4096}, DType::fp32, DType::fp32);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
