// The rates of the built-in PULP kernels, the error of their cost model, and the time that planning takes.
// With an argument, every random layer is listed too.

#include <cmath>
#include <ctime>
#include <print>

#include "kernels/ops/convolution.hpp"
#include "kernels/pulp/dense/core_planner.hpp"
#include "kernels/pulp/dense/core_strategies.hpp"
#include "models/base/random.hpp"
#include "sim/hardware/hardware_file.hpp"

namespace tilebench {
namespace {

struct KernelCase {
  std::string name;
  Workload workload;
  std::string hardware = "pulp-rtl";
  std::string placement = "l2";
  Settings set{};
  std::string strategy = "auto";
};

struct KernelMeasurement {
  std::string plan;
  Cycles cycles = 0;
  double error = 0;  ///< Of the estimate.
  double ranking_ms = 0;
  double planning_ms = 0;  ///< Includes the simulation of the top candidates.
};

double get_cpu_ms() { return 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

KernelMeasurement measure(const KernelCase& job, bool simulate_top_candidates) {
  const Hardware hardware = load_hardware(job.hardware, job.set);
  const auto plan_in = [&](Mode mode) {
    const MemoryLevel placement = job.placement == "l1" ? MemoryLevel::l1 : MemoryLevel::l2;
    return pulp::plan_on_cores({hardware, job.workload, Strategy(job.strategy), {.mode = mode, .pulp = {placement}}},
                               pulp::read_config(hardware));
  };
  const double start = get_cpu_ms();
  auto plan = plan_in(Mode::estimate);
  const double ranked = get_cpu_ms();
  if (simulate_top_candidates) plan = plan_in(Mode::simulate);
  const double planned = get_cpu_ms();
  const Cycles cycles = pulp::measure_steps(plan->get_target(), plan->get_steps());
  return {plan->get_summary().text, cycles,
          static_cast<double>(plan->estimate().cycles) / static_cast<double>(cycles) - 1, ranked - start,
          planned - ranked};
}

void print(const KernelCase& job, const KernelMeasurement& outcome) {
  std::print("{:<34} {:<9} {} {:>9} {:>6.2f} {:>+6.1f}% {:>6.1f} {:>6.1f}  {}\n", job.name, job.hardware, job.placement,
             outcome.cycles, static_cast<double>(job.workload.count_macs()) / static_cast<double>(outcome.cycles),
             100 * outcome.error, outcome.ranking_ms, outcome.planning_ms, outcome.plan);
}

KernelCase make_fc_case(MatmulShape shape, DType type, const std::string& hardware, const std::string& placement,
                        Passes passes = {}) {
  KernelCase job{"", lower(FcLayer{shape, type, false, passes}), hardware, placement};
  job.name = std::format("{} {}x{}x{} {}", get_name(type), shape.m, shape.k, shape.n,
                         job.workload.matmuls.size() > 1 ? "training" : job.workload.matmuls.front().pass);
  return job;
}

KernelCase make_convolution_case(Index pixels, Index window, Index in, Index out, Index groups, DType type) {
  const SlidingAxis axis{
      .image = pixels, .window = window, .pad_begin = window / 2, .pad_end = window / 2, .positions = pixels};
  return {
      std::format("{0} conv {1}x{1} {2}x{2} {3}>{4} g{5}", get_name(type), pixels, window, in, out, groups),
      lower(ConvLayer{.in_channels = in, .out_channels = out, .groups = groups, .axes = {axis, axis}, .type = type}),
      "pulp-gap9"};
}

std::vector<KernelCase> list_headline_cases() {
  KernelCase half = make_fc_case({64, 240, 80}, DType::fp16, "pulp-gap9", "l1");
  half.set = {{"fpu.count", "8"}};
  half.workload.partials = DType::fp16;
  return {make_fc_case({64, 120, 80}, DType::fp32, "pulp-rtl", "l1"),
          make_fc_case({64, 128, 64}, DType::fp32, "pulp-rtl", "l1"),
          make_fc_case({61, 119, 77}, DType::fp32, "pulp-rtl", "l1"),
          make_fc_case({160, 200, 160}, DType::fp32, "pulp-rtl", "l2"),
          half,
          make_fc_case({64, 480, 80}, DType::int8, "pulp-rtl", "l1"),
          make_fc_case({61, 479, 77}, DType::int8, "pulp-rtl", "l2"),
          make_fc_case({1, 128, 128}, DType::fp32, "pulp-rtl", "l1"),
          make_fc_case({1, 128, 128}, DType::fp32, "pulp-rtl", "l1", {false, true, false}),
          make_fc_case({1, 128, 128}, DType::fp32, "pulp-rtl", "l1", {false, false, true}),
          make_fc_case({8, 640, 64}, DType::fp32, "pulp-open", "l2", {true, true, true}),
          make_fc_case({64, 256, 128}, DType::fp16, "pulp-gap9", "l2", {true, true, true}),
          make_fc_case({256, 384, 256}, DType::fp32, "pulp-gap9", "l2"),
          make_fc_case({4, 4, 4}, DType::fp32, "pulp-open", "l2"),
          make_convolution_case(32, 3, 16, 32, 1, DType::fp32),
          make_convolution_case(32, 3, 16, 32, 1, DType::int8),
          make_convolution_case(16, 3, 64, 64, 64, DType::fp32)};
}

KernelCase generate_random_case(Random& random) {
  const auto size = [&] { return std::llround(std::exp2(8.5 * std::sqrt(random.next_unit()))); };
  const std::string hardware = random.next_below(2) == 0 ? "pulp-rtl" : "pulp-gap9";
  const DType type =
      std::array{DType::fp32, DType::int8, DType::fp32, DType::fp16}[random.next_below(hardware == "pulp-rtl" ? 3 : 4)];
  const Index pass = random.next_below(4);
  KernelCase job = make_fc_case({size(), size(), size()}, type, hardware, random.next_below(3) == 0 ? "l1" : "l2",
                                {pass % 3 == 0, pass % 2 == 1, pass >= 2});
  if (random.next_below(6) == 0) {
    const Index channels = random.next_between(3, 32);
    const Index side = random.next_between(6, 24);
    const Index window = 1 + 2 * random.next_below(3);
    job = make_convolution_case(side, window, channels, channels, random.next_below(3) == 0 ? channels : 1, type);
  }
  const auto strategies = pulp::list_core_strategies();
  if (random.next_below(2) == 0) job.strategy = strategies[random.next_below(std::ssize(strategies))].name;
  return job;
}

void print_errors(const std::string& name, std::vector<double> errors) {
  std::ranges::sort(errors);
  const auto within = std::ranges::count_if(errors, [](double error) { return error <= 0.05; });
  std::print("{}: {} of {} within 5%; median {:.1f}%, worst {:.1f}%\n", name, within, errors.size(),
             100 * errors[errors.size() / 2], 100 * errors.back());
}

/// How much slower auto is than the fastest other strategy.
double measure_auto_loss(KernelCase job) {
  Cycles fastest = std::numeric_limits<Cycles>::max();
  for (const StrategyInfo& other : pulp::list_core_strategies()) {
    job.strategy = other.name;
    try {
      if (other.name != "auto") fastest = std::min(fastest, measure(job, false).cycles);
    } catch (const Infeasible&) {
      continue;
    }
  }
  job.strategy = "auto";
  return static_cast<double>(measure(job, true).cycles) / static_cast<double>(fastest) - 1;
}

void run(bool lists_all) {
  std::print("{:<47} {:>9} {:>6} {:>7} {:>6} {:>6}  plan\n", "layer", "cycles", "MAC/c", "model", "rank", "ms");
  for (const KernelCase& job : list_headline_cases()) print(job, measure(job, true));

  Random random(1);
  std::vector<double> of_auto;
  std::vector<double> of_others;
  std::vector<double> losses;
  while (of_auto.size() + of_others.size() < 300) {
    const KernelCase job = generate_random_case(random);
    if (job.workload.count_macs() > 1'500'000) continue;
    try {
      const KernelMeasurement outcome = measure(job, false);
      if (lists_all) print(job, outcome);
      (job.strategy == "auto" ? of_auto : of_others).push_back(std::abs(outcome.error));
      if (job.strategy == "auto") losses.push_back(measure_auto_loss(job));
    } catch (const Infeasible&) {
      continue;
    }
  }
  print_errors("random layers, auto", of_auto);
  print_errors("random layers, other strategies", of_others);
  std::print("auto is slower than another strategy on {} of {} layers, by {:.1f}% at most\n",
             std::ranges::count_if(losses, [](double loss) { return loss > 0; }), losses.size(),
             100 * std::max(0.0, std::ranges::max(losses)));
}

}  // namespace
}  // namespace tilebench

int main(int count, char** /*arguments*/) { tilebench::run(count > 1); }
