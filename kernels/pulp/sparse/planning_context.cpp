#include "kernels/pulp/sparse/planning_context.hpp"

#include "kernels/pulp/sparse/bands.hpp"
#include "kernels/pulp/sparse/device/stage.h"
#include "models/base/embedded.hpp"
#include "models/base/text.hpp"
#include "models/pulp/device/memory_map.h"

namespace tilebench {
std::span<const EmbeddedFile> get_csr_images();
}

namespace tilebench::pulp::sparse {
namespace {

std::shared_ptr<const Image> load_image(DType type, bool has_tiler) {
  const std::string name = get_name(type) + (has_tiler ? "-tiler.elf" : ".elf");
  return std::make_shared<Image>(
      parse_elf(std::ranges::find(get_csr_images(), name, &EmbeddedFile::name)->contents, name));
}

}  // namespace

std::optional<Workload> extract_dense_steps(Workload workload) {
  workload.sparse_products.clear();
  workload.pattern.reset();
  std::erase_if(workload.updates,
                [&](const ScaledAdd& update) { return workload.tensors[update.out].count_bytes() == 0; });
  if (workload.matmuls.empty() && workload.updates.empty()) return std::nullopt;
  return workload;
}

PlanningContext::PlanningContext(const PlanRequest& request)
    : cluster(read_config(request.hardware)),
      placement(request.options.pulp.placement),
      workload(request.workload),
      dense_workload(extract_dense_steps(workload)),
      image(load_image(workload.type, dense_workload.has_value())),
      usage(*image, cluster.cores) {
  if (dense_workload) {
    dense_target.emplace(cluster, placement, *dense_workload, image);
    usage = dense_target->memory;
    tensors = dense_target->tensors;
  }
  stage_slots = usage.allocate(MemoryLevel::l1, 2 * get_stage_bytes());
  for (const TensorInfo& tensor : std::span(workload.tensors).subspan(tensors.size()))
    tensors.push_back(usage.allocate(placement, tensor.count_bytes()));
  require_capacity(usage, "the tensors and the program");
  if (workload.pattern->columns > max_band_extent) {
    throw Infeasible(
        std::format("the layer has {} inputs, and the 16-bit offsets of the CSR kernels reach {}; use "
                    "fewer, or the strategy dense",
                    format_thousands(workload.pattern->columns), format_thousands(max_band_extent)));
  }
}

Index PlanningContext::get_stage_bytes() const {
  return static_cast<Index>(sizeof(device::Stage) + cluster.cores * sizeof(device::Lines));
}

void PlanningContext::require_capacity(const ClusterMemory& needed, std::string_view what) const {
  const auto refuse = [&](int level, Index bytes, Index capacity, std::string_view suggestion) {
    throw Infeasible(std::format("{} need {} bytes of L{}, and it has {}; use {}, or raise l{}.size_bytes with --set",
                                 what, format_thousands(bytes), level, format_thousands(capacity), suggestion, level));
  };
  if (needed.get_used_bytes(MemoryLevel::l2) > cluster.l2.size_bytes)
    refuse(2, needed.get_used_bytes(MemoryLevel::l2), cluster.l2.size_bytes, "a smaller batch, density or type");
  if (needed.get_used_bytes(MemoryLevel::l1) > cluster.l1.size_bytes)
    refuse(1, needed.get_used_bytes(MemoryLevel::l1), cluster.l1.size_bytes,
           placement == MemoryLevel::l1 ? "--placement l2" : "smaller tiles or fewer inputs");
}

}  // namespace tilebench::pulp::sparse
