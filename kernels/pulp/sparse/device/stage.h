// One stage of a sparse program, as the host writes it and the cores read it. For C and C++.
//
// In a stage the DMA runs some copies while the cores work on a band of the weights' rows and a tile of the batch.
// A core's share is a list of lines, in 16-bit words:
//   STAGE_FORWARD, STAGE_WEIGHT_GRADIENT   row in the band, count, first value, then each entry's offset in a row of x
//   STAGE_INPUT_GRADIENT                   column, count, then each entry's offsets in a row of dy and in the values
// Offsets and strides count bytes.
#ifndef TILEBENCH_STAGE_H
#define TILEBENCH_STAGE_H

#include "kernels/pulp/dense/device/step.h"

#ifdef __cplusplus
namespace tilebench::pulp::device {
#endif

enum { STAGE_FORWARD, STAGE_INPUT_GRADIENT, STAGE_WEIGHT_GRADIENT, STAGE_COPIES_ONLY };
enum { MAX_COPIES = 6, MAX_SAMPLES = 8 };  // a core holds this many samples of the batch in registers

// The length of the loop over a line's entries, before any rounding to a 16-bit output.
static inline int count_entry_instructions(int kind, int samples) {
  return 2 * samples + (samples > 1 ? 3 : 2) + (kind == STAGE_FORWARD ? 0 : 1);
}

typedef struct {
  Address l1, l2;
  uint32_t bytes, row_bytes, l2_stride;
  uint32_t to_l1;
} Copy;

// A row for each sample.
typedef struct {
  Address address;
  uint32_t stride;
} Rows;

typedef struct {
  Address lines;
  uint32_t line_count;
  uint32_t first_sample, samples;
} Lines;

// In memory, followed by one Lines for each core.
typedef struct {
  Address next;  // 0 after the last
  uint8_t kind;
  uint8_t starts;    // the sums start from zero or the bias
  uint8_t finishes;  // they go to `out`, in the output's type, rather than back to `sums`
  uint8_t ends_pass;
  uint8_t wait_activity;
  uint8_t copy_count;
  Rows gathered;  // x, or dy for the input gradient
  Rows weights;   // the values, or dy for the weight gradient
  Address bias;   // or 0
  Rows sums;
  Rows out;
  Copy copies[MAX_COPIES];
} Stage;

#ifdef __cplusplus
}
#endif
#endif
