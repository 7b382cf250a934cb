// The driver's parameters, stored in Step::kernel. Shared by C and C++.
#pragma once

#include "kernels/pulp/dense/device/step.h"

#ifdef __cplusplus
namespace tilebench::pulp::device {
#endif

// The subtile that the cores compute: the first rows and columns of a tile.
typedef struct {
  uint32_t m;
  uint32_t n;
} Subtile;

enum { JOB_REGISTERS = 12 };

typedef struct {
  union {
    Multiply multiply;  // The engine too keeps its partial sums in multiply.sums, if that has an address.
    uint32_t only_job[JOB_REGISTERS];  // If starts_early: the registers from ENGINE_A on. The sums have no address.
  };
  Subtile subtiles[2][2];  // The cores' subtile, indexed by whether the tile is the last along m, and along n.
  Address spread_bias;  // Room for a tile of a bias that changes from row to row, which the engine cannot repeat; or 0.
  uint8_t row_axis;     // The row axis of the engine's c: AXIS_M, or AXIS_N to compute the transpose.
  uint8_t is_fp16;
  uint8_t core;          // The one that programs the engine.
  uint8_t looks_ahead;   // Nonzero if a tile is ready for the engine as soon as its DMA transfers complete.
  uint8_t starts_early;  // Nonzero if the step is a single job on the tensors in place.
} Driver;

#ifdef __cplusplus
}
#endif
