// An exported layer as its self-test sees it. layer.c defines these; the test reads none of the tiler's descriptors.
#ifndef TILEBENCH_SELF_TEST_H
#define TILEBENCH_SELF_TEST_H

#include "layer.h"
#include "tiler.h"

typedef enum { TENSOR_INPUT, TENSOR_ONES, TENSOR_OUTPUT } TensorRole;

typedef struct {
  Address address;
  uint32_t count;
  bool has_output_type;
  TensorRole role;
} TensorSpec;

// Each step in a digit moves `stride` elements, and if `window` is not -1, that window's coordinate by `step`.
typedef struct {
  int32_t size, stride, window, step;
} ViewDigit;

#define MAX_WINDOWS 3

// Maps (group, row, column) to an element. Where a window's coordinate is outside [0, extent), the value is 0.
typedef struct {
  int32_t tensor;  // -1 if there is no such operand
  int32_t offset;
  const ViewDigit* digits[3];  // fastest first, ended by a size of 0
  int32_t origin[MAX_WINDOWS];
  int32_t extent[MAX_WINDOWS];  // 0 if there is no such window
} View;

// c = a b + addend; or, if k is 0, c = scale * b + addend. b's rows are its n and its columns its k, as with a.
typedef struct {
  const char* name;
  uint32_t groups, m, k, n;
  float scale;
  View a, b, addend, c;
} Expected;

extern const TensorSpec tensors[TENSOR_COUNT];
extern const Expected expected[STEP_COUNT];

// Copies the first descriptor to L1, and says where it is.
Step* load_first_step(void);

#endif
