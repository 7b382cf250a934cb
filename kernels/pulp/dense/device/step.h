// The descriptor of one step, which the host writes and the tiler reads. For C and C++.
// A step computes c[g,m,n] = a[g,m,k] b[g,k,n] + addend[g,m,n], one tile at a time. Strides count bytes.
#ifndef TILEBENCH_STEP_H
#define TILEBENCH_STEP_H

#include <stdint.h>

#ifdef __cplusplus
namespace tilebench::pulp::device {
#endif

typedef uint32_t Address;

// AXIS_NONE has extent 1. In a mask of axes that have changed, its bit marks the first tile.
enum { AXIS_G, AXIS_M, AXIS_N, AXIS_K, AXES, AXIS_NONE = AXES };
enum { STREAM_A, STREAM_B, STREAM_ADDEND, STREAM_C, STREAMS };

// The activity of a core. Results count cycles by activity.
enum {
  ACTIVITY_CONTROL,
  ACTIVITY_COMPUTE,
  ACTIVITY_DMA,
  ACTIVITY_IDLE,
  ACTIVITY_GATHER,
  ACTIVITY_TRANSPOSE,
  ACTIVITY_RELAYOUT,
  ACTIVITY_REDUCE,
  ACTIVITY_ENGINE,
  ACTIVITY_STEP_END,
  ACTIVITIES
};

typedef struct {
  Address address;
  int32_t stride[AXES + 1];
} Strided;

// A tile stored densely. A row takes ((its bytes + round) & ~round) | odd bytes.
typedef struct {
  Address address;
  uint8_t axis[3];  // of the elements of a row, of the rows, and of the planes
  uint8_t round;
  uint8_t odd;
} Dense;

// The partition of a tile among the cores. In a core's index, k varies fastest, then n, m and g.
typedef struct {
  uint8_t parts[AXES];
  uint32_t reciprocal[AXES];  // ceil(2^31 / parts)
  uint32_t k_grain_log2;
} Split;

// One digit of a mixed-radix index. The coordinates of all padding windows are bit fields of one word.
typedef struct {
  uint32_t size;
  uint32_t reciprocal;  // ceil(2^31 / size)
  int32_t stride;
  uint32_t coordinates;
} StridedDim;

// The offset and window coordinates of an index: the sums over its digits.
typedef struct {
  uint32_t coordinates;
  int32_t offset;
} IndexEntry;

// An operand that strides cannot describe, such as the patches of a convolution.
typedef struct {
  Address address;
  uint8_t axis[3];  // of the loops, innermost first
  // If not 0, elements this far apart along the innermost loop are both padding or both not.
  uint8_t period;
  Address digits;  // a StridedDim for each digit of each of those axes in turn, fastest first
  uint8_t digit_count[3];
  // An element is not padding if its coordinates plus `low` have all guard bits set, and plus `high` have none.
  uint32_t low;
  uint32_t high;
  uint32_t guards;
  Address index_table;  // room for the tables of one tile
} Indexed;

// The copy that the cores perform between an operand's layout and the kernel's dense buffer. MOVE_WORDS copies
// contiguous rows word by word into padded rows.
enum { MOVE_NONE, MOVE_COPY, MOVE_WORDS, MOVE_INDEXED };

// The route of one operand's tiles between its tensor and the kernel.
typedef struct {
  Strided tensor;  // address 0 if the step has no such operand
  uint8_t element_bytes;
  uint8_t changes;  // the axes on which its tile depends
  uint8_t repeats;  // axes along which the ring still holds its tiles
  uint8_t move;
  uint8_t activity;  // the activity to which the move is attributed
  // The DMA fills or drains a ring of slots that starts at staged.address, unless that is 0. It fills the padding
  // of an input's rows with whatever follows them in L2.
  Dense staged;
  uint32_t slot_bytes;
  Address ring_end;
  // A whole tensor that the DMA brings in first, for the cores to gather from.
  Address resident_l2;
  Address resident_l1;
  uint32_t resident_bytes;
  Dense moved;
  Split movers;
  Indexed indexed;
} Stream;

// The parameters of the built-in kernels.
typedef struct {
  Split workers;
  Split reducers;
  uint8_t rows;  // of the block of c that a core holds in registers
  uint8_t columns;
  uint8_t k_unroll;
  uint8_t packed;       // whether a and b are read a word at a time
  uint8_t reduce_axis;  // AXIS_M or AXIS_N: the reduction's inner loop
  Strided sums;         // partial sums; stride[AXIS_K] leads to the next core's. Address 0 if c can hold them.
} Multiply;

enum { STEP_PRODUCT, STEP_UPDATE };

typedef struct {
  uint32_t size[AXES];
  uint32_t tile[AXES];
  uint8_t order[AXES];  // of the loops over tiles, innermost first
  uint8_t kind;
  uint8_t cores;
  uint8_t overlapped;     // whether the DMA runs while the cores compute
  uint8_t wait_activity;  // the activity to which waiting for a tile is attributed
  uint8_t moves_inputs;   // whether any input has a move
  // The L2 address of the next descriptor, which overwrites this one. Its size is 0 after the last step.
  Address next;
  uint32_t next_bytes;
  Stream streams[STREAMS];
  union {
    uint32_t words[32];  // for other kernels
    Multiply multiply;
    uint32_t scale_bits;  // of an update, c = addend + scale * b, as fp32
    Address product;      // where a user's kernel leaves a b, if there may be something to add to it
  } kernel;
} Step;

#ifdef __cplusplus
}
#endif
#endif
