// Time and memory of sweeps of estimates, on one worker and on two. Run it on an idle machine.
#include <sys/resource.h>
#include <print>

#include <chrono>

#include "models/base/files.hpp"
#include "sim/api/sweep.hpp"

namespace tilebench {
namespace {

struct SweepCase {
  std::string hardware;
  std::string shape;
  std::string axis;
  Index first_value;
  Index step;
};

SweepAxis make_sequence(const std::string& key, Index first, Index step, Index count) {
  SweepAxis axis{key};
  for (Index index = 0; index < count; ++index) axis.values.push_back({std::to_string(first + index * step)});
  return axis;
}

/// 100 points for each batch size.
Scenario make_scenario(const SweepCase& each, Index batches) {
  SweepAxis shapes{"shape"};
  for (Index batch = 1; batch <= batches; ++batch) shapes.values.push_back({std::format("{}x{}", batch, each.shape)});
  return {.hardware = {each.hardware},
          .strategies = {"auto", "split-m", "split-k", "split-n"},
          .layers = {{{"op", "fc"}, {"dtype", "fp16"}, {"mode", "estimate"}}},
          .sweep = {shapes, make_sequence(each.axis, each.first_value, each.step, 25)}};
}

rusage get_usage(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage;
}

double measure_cpu_seconds() {
  double total = 0;
  for (const rusage& usage : {get_usage(RUSAGE_SELF), get_usage(RUSAGE_CHILDREN)})
    for (const timeval& time : {usage.ru_utime, usage.ru_stime})
      total += static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  return total;
}

double measure(const SweepCase& each, Index batches, int workers) {
  const TemporaryDirectory directory;
  const double cpu_before = measure_cpu_seconds();
  const auto start = std::chrono::steady_clock::now();
  const TaskRunner runner =
      make_task_runner(make_scenario(each, batches), {.directory = directory.get_path(), .jobs = workers});
  run_sweep(runner, run_locally);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  std::print("{:10} {:6} points, {} worker(s): {:6.2f} s, {:6.2f} CPU s; peak so far {} MB here, {} MB in a worker\n",
             each.hardware, runner.get_grid().size(), workers, seconds, measure_cpu_seconds() - cpu_before,
             get_usage(RUSAGE_SELF).ru_maxrss / 1024, get_usage(RUSAGE_CHILDREN).ru_maxrss / 1024);
  return seconds;
}

}  // namespace
}  // namespace tilebench

int main() {
  using namespace tilebench;
  for (const SweepCase& each : {SweepCase{"pulp-open", "640x128", "l1.size_bytes", 32768, 4096},
                                SweepCase{"ipu-gc200", "768x768", "tiles", 64, 56}}) {
    measure(each, 10, 2);
    const double one = measure(each, 100, 1);
    std::print("two workers give {:.2f}x one\n", one / measure(each, 100, 2));
  }
}
