#include "kernels/pulp/dense/update_kernel.hpp"

#include <bit>

#include "kernels/pulp/dense/core_cost.hpp"

namespace tilebench::pulp {
namespace {

class UpdateKernel : public TileKernel {
 public:
  UpdateKernel(const Target& target, double scale)
      : cluster_(target.cluster),
        is_16_bit_(target.arithmetic.get_lane_count() == 2),
        scale_(static_cast<float>(scale)) {}

  std::string format_keys() const override { return ""; }
  Extents get_grain() const override { return {1, 1, Index{4} * cluster_.cores, 1}; }
  bool accepts(int /*stream*/, const Extents& /*strides*/, const Extents& /*tile*/) const override { return true; }
  DenseForm get_form(int /*stream*/) const override { return {}; }
  Index compute_scratch_bytes(const Extents& /*tile*/, bool /*is_k_cut*/) const override { return 0; }
  void for_each_share(const TileBox& /*tile*/,
                      const std::function<void(int, const TileBox&)>& /*visit*/) const override {}

  TileCost estimate_cost(const TileInL1& tile) const override {
    constexpr double call_cycles = 70;
    const double latency = cluster_.fpu.latency_cycles;
    CoreWork element = is_16_bit_ ? CoreWork{7 + latency, 3, 4} : CoreWork{5 + latency, 3, 1};
    if (!cluster_.core.zfinx) element.cycles += is_16_bit_ ? 3 : 2;
    const auto count = static_cast<double>(tile.extent[AXIS_N]);
    const auto share = static_cast<double>(ceil_div(tile.extent[AXIS_N], cluster_.cores));
    return estimate_shared_cost(cluster_, estimate_straight_code(cluster_, call_cycles) + element * share,
                                count / share, device::ACTIVITY_COMPUTE);
  }

  void describe(device::Step& step, const Extents& /*tile*/, bool /*is_k_cut*/, Address /*scratch*/) const override {
    step.kernel.scale_bits = std::bit_cast<std::uint32_t>(scale_);
  }

 private:
  ClusterConfig cluster_;
  bool is_16_bit_;
  float scale_;
};

}  // namespace

std::shared_ptr<const TileKernel> make_update_kernel(const Target& target, const TilerStep& product) {
  return std::make_shared<UpdateKernel>(target, product.update_scale.value());
}

}  // namespace tilebench::pulp
