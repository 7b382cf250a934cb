// The engine's geometry, one job as its registers describe it, and the time that a job takes.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "models/base/integers.hpp"
#include "models/engine/registers.h"

namespace tilebench::engine {

struct Geometry {
  int rows = 8;
  int cols = 8;
  int ports = 9;  ///< 32-bit lanes to L1.

  /// Each multiply-add unit interleaves 2x2 sums, so the engine computes c in tiles of this size.
  int get_tile_rows() const { return 2 * rows; }
  int get_tile_cols() const { return 2 * cols; }
  /// The extent along k of one fetched block.
  int get_block_depth() const { return std::max(get_tile_rows(), get_tile_cols()); }
  int compute_peak_macs_per_cycle() const { return rows * cols; }
  /// Returns the value of the ENGINE_GEOMETRY register.
  std::uint32_t encode() const { return rows | cols << 8 | ports << 16; }
  /// "8x8x9"
  std::string format_geometry() const;
  bool operator==(const Geometry&) const = default;
};

struct Matrix {
  std::uint32_t address = 0;
  std::uint32_t stride = 0;

  bool operator==(const Matrix&) const = default;
};

struct EngineJob {
  Matrix a, b, c, d;
  std::uint32_t m = 0, k = 0, n = 0;
  std::uint32_t flags = 0;

  bool has(EngineFlag flag) const { return (flags & flag) != 0; }
  bool is_empty() const { return m == 0 || k == 0 || n == 0; }
  int get_operand_bytes() const { return has(ENGINE_FP16) ? 2 : 1; }
  int get_c_bytes() const { return has(ENGINE_FP16) && !has(ENGINE_WIDE_C) ? 2 : 4; }
  int get_d_bytes() const { return has(ENGINE_FP16) && !has(ENGINE_WIDE_D) ? 2 : 4; }

  /// Sets the field behind a job register; any other offset is ignored.
  void write(std::uint32_t offset, std::uint32_t value);
  /// The register writes that a driver performs before the trigger.
  std::array<std::pair<EngineRegister, std::uint32_t>, 12> list_register_writes() const;
  bool operator==(const EngineJob&) const = default;
};

/// Cycles from the trigger to the event, with nothing else using L1, in constant time. docs/reference/engine.md says
/// when it is exact; otherwise it is an estimate for planners.
Cycles estimate_job_cycles(const Geometry& geometry, const EngineJob& job);

}  // namespace tilebench::engine
