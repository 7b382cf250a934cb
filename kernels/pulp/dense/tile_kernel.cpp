#include "kernels/pulp/dense/tile_kernel.hpp"

namespace tilebench::pulp {
namespace {

/// The bytes of an element, a row, a plane and the whole.
std::array<Index, 4> get_level_bytes(const DenseForm& form, const Extents& extent, Index element_bytes) {
  std::array<Index, 4> bytes{element_bytes};
  for (int level = 0; level < 3; ++level) {
    bytes[level + 1] = bytes[level] * (form.axes[level] == AXIS_NONE ? 1 : extent[form.axes[level]]);
    if (level == 0 && (form.padded || form.aligned)) bytes[1] = round_up(bytes[1], 4) | (form.padded ? 4 : 0);
  }
  return bytes;
}

}  // namespace

Extents DenseForm::compute_strides(const Extents& extent, Index element_bytes) const {
  const auto bytes = get_level_bytes(*this, extent, element_bytes);
  Extents result{};
  for (int level = 0; level < 3; ++level) {
    if (axes[level] != AXIS_NONE) result[axes[level]] = bytes[level];
  }
  return result;
}

Index DenseForm::compute_bytes(const Extents& extent, Index element_bytes) const {
  return get_level_bytes(*this, extent, element_bytes).back();
}

void ActivityCounters::add(const ActivityCounters& other, double times) {
  for (std::size_t activity = 0; activity < core_cycles.size(); ++activity)
    core_cycles[activity] += times * other.core_cycles[activity];
  instructions += times * other.instructions;
  l1_accesses += times * other.l1_accesses;
  bytes_in += times * other.bytes_in;
  bytes_out += times * other.bytes_out;
}

}  // namespace tilebench::pulp
