#include "models/ipu/sparse_vertex_cycles.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "models/ipu/vertices.hpp"

namespace tilebench::ipu::sparse {
namespace {

/// A worker's instruction slots.
struct Slots {
  Index per_row;
  Index per_block;
};

bool is_half(const VertexVariant& kernel) { return kernel.type == DType::fp16; }
/// PopLibs has static vertices only for partials of the data's type. Wider partials use the dynamic vertices' costs.
bool has_static_code(const VertexVariant& kernel) {
  return kernel.sparsity == Sparsity::compiled && kernel.partials == kernel.type;
}
Index select_by_edge(const VertexVariant& kernel, const ByBlockEdge& values) {
  return values[std::countr_zero(static_cast<unsigned>(kernel.edge)) - 2];
}

const SparseTypeTiming& get_type_timing(const Config& config, const VertexVariant& kernel) {
  return is_half(kernel) ? config.sparse_timing.fp16 : config.sparse_timing.fp32;
}

/// The loop takes a row once for every 128 bits of the batch, and the assembly pays the row's set-up each time round.
/// PopLibs' dynamic estimator counts it once a row, and so makes short rows look far cheaper than they are.
Slots compute_element_forward_slots(const Config& config, const VertexVariant& kernel, Index batch) {
  const SparseVertexTiming& timing = config.sparse_timing;
  const SparseTypeTiming& type_timing = get_type_timing(config, kernel);
  const SparseRowTiming& row = has_static_code(kernel) ? type_timing.static_row : type_timing.dynamic_row;
  const Index wide = 16 / get_element_bytes(kernel.type);
  if (batch < wide) return {row.narrow_only, timing.narrow_entry_slots};
  if (batch == wide) return {row.wide_only, timing.wide_entry_slots};
  const Index narrow = batch % wide == 0 ? 0 : 1;
  return {row.wide_vectors.evaluate(batch / wide) + narrow * row.trailing_narrow,
          batch / wide * timing.wide_entry_slots + narrow * timing.narrow_entry_slots};
}

/// Workers share out the rows, and the batch too if that is quicker.
Index count_element_forward_slots(const Config& config, const VertexVariant& kernel, const SubgroupSize& size) {
  Index best = std::numeric_limits<Index>::max();
  for (Index across = 1; across <= config.workers; ++across) {
    if (config.workers % across != 0) continue;
    const Slots slots = compute_element_forward_slots(
        config, kernel, round_up(ceil_div(kernel.batch, across), 8 / get_element_bytes(kernel.type)));
    const Index rows = ceil_div(size.rows, config.workers / across);
    const Index blocks = std::max(size.longest_row, ceil_div(size.blocks * rows, size.rows));
    best = std::min(best, rows * slots.per_row + blocks * slots.per_block);
  }
  return best;
}

/// The forward meta-info read the other way: all workers walk every row, and share out its entries.
Index count_element_input_gradient_slots(const Config& config, const VertexVariant& kernel, const SubgroupSize& size) {
  const SparseVertexTiming& timing = config.sparse_timing;
  const SparseTypeTiming& type_timing = get_type_timing(config, kernel);
  Slots slots{type_timing.grad_input_row_slots,
              timing.grad_input_entry_slots + type_timing.grad_input_slots_per_4_samples * kernel.batch / 4};
  if (is_half(kernel) && (kernel.batch == 4 || kernel.batch == 8)) {
    const LinearCost& cost = kernel.batch == 4 ? timing.grad_input_fp16_batch_4 : timing.grad_input_fp16_batch_8;
    slots = {cost.fixed, cost.per_item};
  }
  // In a row's last iteration, half of the other workers are idle on average.
  const Index turns = std::max(size.rows, ceil_div(size.blocks + size.rows * (config.workers - 1) / 2, config.workers));
  return size.rows * slots.per_row + turns * slots.per_block;
}

Index count_element_weight_gradient_slots(const Config& config, const VertexVariant& kernel, const SubgroupSize& size) {
  const Index vectors = kernel.batch * get_element_bytes(kernel.type) / 8;
  const Index per_block = vectors + (vectors <= 2 ? config.sparse_timing.grad_weights_short_entry_slots
                                                  : get_type_timing(config, kernel).grad_weights_entry_slots);
  return config.sparse_timing.grad_weights_row_slots * ceil_div(size.rows, config.workers) +
         per_block * ceil_div(size.blocks, config.workers);
}

/// The supervisor loads each block into the AMP, and the workers share out the batch.
Cycles compute_block_product_cycles(const Config& config, const VertexVariant& kernel, const SubgroupSize& size) {
  const Cycles load =
      ceil_div(kernel.edge * kernel.edge * get_element_bytes(kernel.type), config.amp_load_bytes_per_cycle);
  const Index loads = ceil_div(kernel.edge, config.get_amp_units(kernel.type, kernel.partials));
  const Index each = ceil_div(kernel.batch, config.workers);
  const SparseVertexTiming& timing = config.sparse_timing;
  const SparseTypeTiming& type_timing = get_type_timing(config, kernel);
  if (has_static_code(kernel)) {
    const Index slots = select_by_edge(kernel, type_timing.static_block_slots) +
                        each * select_by_edge(kernel, type_timing.static_sample_slots);
    return size.rows * (timing.static_row + config.workers) +
           size.blocks * (timing.static_block + load + loads * config.workers * slots);
  }
  const bool is_mixed = is_half(kernel) && kernel.partials != DType::fp16;
  const Index slots =
      select_by_edge(kernel, is_mixed ? timing.dynamic_mixed_block_slots : type_timing.dynamic_block_slots) +
      (kernel.pass == Pass::input_gradient ? timing.transposed_block_slots : 0) +
      each * select_by_edge(kernel, type_timing.dynamic_sample_slots);
  return size.blocks * (load + timing.dynamic_block.evaluate(loads) + loads * config.workers * slots);
}

bool uses_amp_for_weight_gradient(const VertexVariant& kernel) {
  return kernel.edge > 1 && kernel.batch % get_amp_inputs(kernel.type) == 0;
}

Cycles compute_block_weight_gradient_cycles(const Config& config, const VertexVariant& kernel,
                                            const SubgroupSize& size) {
  const SparseTypeTiming& type_timing = get_type_timing(config, kernel);
  if (uses_amp_for_weight_gradient(kernel)) {
    return size.blocks * (kernel.batch / get_amp_inputs(kernel.type)) *
           select_by_edge(kernel, type_timing.grad_weights_amp_cycles);
  }
  const Index start = select_by_edge(kernel, type_timing.grad_weights_block_slots);
  const Index per_column = config.sparse_timing.grad_weights_slots_per_16_bytes * kernel.edge * kernel.edge *
                           get_element_bytes(kernel.type) / 16;
  return config.workers * ceil_div(size.blocks, config.workers) * (start + per_column * kernel.batch);
}

}  // namespace

Cycles compute_first_step_cycles(const Config& config, const VertexVariant& kernel, Index rows, Index columns) {
  const Index line = kernel.edge * kernel.batch;
  if (kernel.pass == Pass::weight_gradient) {
    return uses_amp_for_weight_gradient(kernel)
               ? compute_transpose_cycles(config, kernel.type, (rows + columns) * line, true)
               : 0;
  }
  // Most static vertices write a row's first result without reading the old one.
  const bool overwrites =
      kernel.pass == Pass::forward && has_static_code(kernel) && (is_half(kernel) || kernel.edge <= 4);
  return overwrites ? 0
                    : compute_zero_cycles(config, (kernel.pass == Pass::forward ? rows : columns) * line *
                                                      get_element_bytes(kernel.partials));
}

Cycles compute_subgroup_cycles(const Config& config, const VertexVariant& kernel, const SubgroupSize& size) {
  if (size.blocks == 0) return 0;
  const Cycles entry = config.sparse_timing.subgroup_entry + config.workers * config.sparse_timing.worker_entry_slots;
  if (kernel.edge > 1) {
    return entry + (kernel.pass == Pass::weight_gradient ? compute_block_weight_gradient_cycles
                                                         : compute_block_product_cycles)(config, kernel, size);
  }
  const auto slots = kernel.pass == Pass::forward          ? count_element_forward_slots
                     : kernel.pass == Pass::input_gradient ? count_element_input_gradient_slots
                                                           : count_element_weight_gradient_slots;
  return entry + config.workers * slots(config, kernel, size);
}

}  // namespace tilebench::ipu::sparse
