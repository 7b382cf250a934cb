#include "kernels/pulp/custom/user_kernel.hpp"

#include <utility>

#include "kernels/pulp/dense/core_planner.hpp"
#include "kernels/pulp/dense/search.hpp"
#include "kernels/pulp/runtime/compile.hpp"

namespace tilebench {
std::span<const EmbeddedFile> get_user_harnesses();
}

namespace tilebench::pulp {
namespace {

constexpr Index float_bytes = 4;

/// The kernel's partition of a tile is unknown, so tile sizes are multiples of the core count along both m and n.
class UserKernel : public TileKernel {
 public:
  UserKernel(const ClusterConfig& cluster, const TilerStep& product, double cycles_per_mac)
      : cluster_(cluster), has_addend_(product.sources[STREAM_ADDEND].has_value()), cycles_per_mac_(cycles_per_mac) {}

  std::string format_keys() const override { return ""; }
  Extents get_grain() const override { return {1, Index{2} * cluster_.cores, Index{2} * cluster_.cores, 8}; }

  DenseForm get_form(int stream) const override {
    if (stream == STREAM_A) return {{AXIS_K, AXIS_M, AXIS_G}};
    return {{AXIS_N, stream == STREAM_B ? AXIS_K : AXIS_M, AXIS_G}};
  }

  bool accepts(int stream, const Extents& strides, const Extents& tile) const override {
    const Extents dense = get_form(stream).compute_strides(tile, float_bytes);
    const auto agrees = [&](int axis) { return tile[axis] == 1 || strides[axis] == dense[axis]; };
    return stream == STREAM_ADDEND || (agrees(get_form(stream).axes[0]) && agrees(get_form(stream).axes[1]));
  }

  Index compute_scratch_bytes(const Extents& tile, bool is_k_cut) const override {
    return has_addend_ || is_k_cut ? tile[AXIS_M] * tile[AXIS_N] * float_bytes : 0;
  }

  TileCost estimate_cost(const TileInL1& tile) const override {
    constexpr double call_cycles = 200;
    constexpr double add_cycles = 9;
    const auto groups = static_cast<double>(tile.extent[AXIS_G]);
    const auto outputs = static_cast<double>(tile.extent[AXIS_M] * tile.extent[AXIS_N]);
    const double compute =
        groups * (call_cycles + outputs * static_cast<double>(tile.extent[AXIS_K] + 2) * cycles_per_mac_);
    // Each tile along k but the first adds, so counting all but the last gives the same total.
    const double reduce =
        has_addend_ || !tile.is_last_k ? groups * (call_cycles + add_cycles * outputs / cluster_.cores) : 0;
    TileCost cost{compute + reduce};
    cost.activity_counters.core_cycles[device::ACTIVITY_COMPUTE] = compute * cluster_.cores;
    cost.activity_counters.core_cycles[device::ACTIVITY_REDUCE] = reduce * cluster_.cores;
    return cost;
  }

  void describe(device::Step& step, const Extents& /*tile*/, bool /*is_k_cut*/, Address scratch) const override {
    step.kernel.product = scratch;
  }

  /// The whole tile is attributed to core 0.
  void for_each_share(const TileBox& tile, const std::function<void(int, const TileBox&)>& visit) const override {
    visit(0, tile);
  }

 private:
  ClusterConfig cluster_;
  bool has_addend_;
  double cycles_per_mac_;
};

StepPlan plan_at_speed(const Target& target, const std::shared_ptr<const TilerStep>& product, double cycles_per_mac) {
  const Kernels kernels{std::make_shared<UserKernel>(target.cluster, *product, cycles_per_mac)};
  return require_feasible(rank_tilings(target, product, kernels)).front();
}

/// Measures the kernel's speed on a simulated sample, because the best tiling depends on whether the kernel or the DMA
/// is slower.
StepPlan plan_step(const Target& target, const std::shared_ptr<const TilerStep>& product) {
  constexpr double plain_loop_cycles = 8;
  constexpr double sample_core_cycles = 1e6;
  double cycles_per_mac = plain_loop_cycles / target.cluster.cores;
  StepPlan step = plan_at_speed(target, product, cycles_per_mac);
  const auto [groups, m, n, k] = product->size;
  const double macs = static_cast<double>(groups * m * n) * static_cast<double>(k + 2);
  for (int round = 0; round < 2; ++round) {
    cycles_per_mac =
        std::max(cycles_per_mac + (measure_step_sample(target, step, sample_core_cycles) - step.cycles) / macs,
                 1.0 / target.cluster.cores);
    step = plan_at_speed(target, product, cycles_per_mac);
  }
  return step;
}

std::shared_ptr<const Image> compile(const std::string& file, const ClusterConfig& cluster) {
  const std::string harness = std::format("user-{}.o", Arithmetic{}.format_variant(cluster));
  const CompileRequest request{.files = {file},
                               .texts = {*std::ranges::find(get_user_harnesses(), harness, &EmbeddedFile::name)},
                               .stack_bytes = kernel_stack_bytes};
  return std::make_shared<Image>(parse_elf(compile_program(request, cluster), file));
}

}  // namespace

std::shared_ptr<const TiledPlan> plan_user_kernel(const PlanRequest& request, const ClusterConfig& cluster) {
  if (request.workload.type != DType::fp32)
    throw Infeasible(std::format("a user's matmul takes fp32, not {}", get_name(request.workload.type)));
  Target target(cluster, request.options.pulp.placement, request.workload,
                compile(request.strategy.get_file(), cluster));
  std::vector<StepPlan> steps;
  for (TilerStep& each : list_products(request.workload)) {
    const auto product = std::make_shared<const TilerStep>(std::move(each));
    steps.push_back(product->update_scale ? plan_update(target, product) : plan_step(target, product));
  }
  PlanSummary summary = summarize(target, steps);
  summary.metadata["tiles"] = std::exchange(summary.text, request.strategy.get_text());
  return std::make_shared<TiledPlan>(std::move(target), request.workload, std::move(steps), std::move(summary));
}

}  // namespace tilebench::pulp
