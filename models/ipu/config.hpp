// The parameters of a chip. The defaults are those of a GC200.
#pragma once

#include "models/base/hardware.hpp"
#include "models/ipu/vertex_timing.hpp"
#include "models/numerics/dtype.hpp"

namespace tilebench::ipu {

struct Config {
  double clock_mhz = 1325;
  int tiles = 1472;
  Index workers = 6;  ///< They issue in strict rotation, so a worker's slot lasts this many cycles.

  Index memory_bytes = 638976;
  Index reserved_bytes = 16384;
  Index bank_bytes = 16384;

  Index half_units = 16;  ///< AMP units with half partials.
  Index mixed_units = 8;  ///< The number of AMP units with fp16 inputs and fp32 partials.
  Index float_units = 16;
  Index fp8_units = 0;
  Index amp_load_bytes_per_cycle = 8;

  Index exchange_bytes_per_cycle = 4;
  bool pair_bonus = true;
  Cycles exchange_latency_cycles = 59;
  Cycles island_cycles = 2;
  Cycles column_cycles = 4;
  int column_tiles = 92;

  Cycles sync_cycles = 120;
  Cycles exchange_setup_cycles = 120;
  Cycles compute_setup_cycles = 200;

  DenseVertexTiming dense_timing;
  SparseVertexTiming sparse_timing;

  /// 0 if the AMP has no such mode.
  Index get_amp_units(DType input, DType partials) const;
  /// The peak rate of one tile.
  double compute_peak_macs_per_cycle(DType input, DType partials) const;
};

/// The inputs that an AMP unit takes in one block: 8 float, 16 half or 32 fp8.
inline Index get_amp_inputs(DType input) { return 32 / get_element_bytes(input); }

Config read_config(ParameterReader& reader);
/// An unknown or impossible parameter throws InputError.
Config read_config(const Hardware& hardware);

}  // namespace tilebench::ipu
