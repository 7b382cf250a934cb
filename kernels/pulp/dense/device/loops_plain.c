// The inner loops in plain C, for cores that lack CORE-V's encodings, such as GAP9's. -DPLAIN_C selects them.
#ifdef PLAIN_C
#include <stdbool.h>

#include "layer.h"
#include "loops.h"

#define AT(Type, address) (*(Type*)(address))
#define UNROLLED _Pragma("GCC unroll 8")
#define EACH_SUM(i, j) UNROLLED for (uint32_t i = 0; i < rows; i++) UNROLLED for (uint32_t j = 0; j < columns; j++)
#define INLINE static inline __attribute__((always_inline))

INLINE void multiply_block(const Blocks* blocks, uint32_t row, uint32_t column, uint32_t rows, uint32_t columns) {
  const Address init = blocks->init + row * blocks->init_row + column * blocks->init_column;
  const Address out = blocks->out + row * blocks->out_row + column * blocks->out_column;
  const int32_t a_row = blocks->a_row, a_k = blocks->a_k, b_column = blocks->b_column, b_k = blocks->b_k;
  Address a = blocks->a + row * a_row;
  Address b = blocks->b + column * b_column;
  uint32_t k = blocks->k;
  Sum sums[8][8];
  EACH_SUM(i, j) {
    const Address at = init + i * blocks->init_row + j * blocks->init_column;
    sums[i][j] = blocks->init_is_final ? (Sum)AT(Output, at) : AT(Sum, at);
  }
#if FORMAT == 3
  for (uint32_t words = blocks->words; words > 0; words--, k -= 4, a += 4, b += 4) {
    EACH_SUM(i, j) sums[i][j] = __builtin_pulp_sdotsp4(AT(v4s, a + i * a_row), AT(v4s, b + j * b_column), sums[i][j]);
  }
#endif
  for (; k > 0; k--, a += a_k, b += b_k) {
    EACH_SUM(i, j) sums[i][j] += (Sum)AT(Input, a + i * a_row) * (Sum)AT(Input, b + j * b_column);
  }
  EACH_SUM(i, j) {
    const Address at = out + i * blocks->out_row + j * blocks->out_column;
    if (blocks->out_is_final) {
      AT(Output, at) = (Output)sums[i][j];
    } else {
      AT(Sum, at) = sums[i][j];
    }
  }
}

// layer.h lists the blocks that this plan needs.
void multiply_blocks(const Blocks* blocks, uint32_t rows, uint32_t columns, uint32_t k_unroll) {
  (void)k_unroll;
#define BLOCK(ROWS, COLUMNS)                                          \
  if (rows == ROWS && columns == COLUMNS) {                           \
    for (uint32_t i = 0; i < blocks->row_blocks; i++) {               \
      for (uint32_t j = 0; j < blocks->column_blocks; j++)            \
        multiply_block(blocks, i * ROWS, j * COLUMNS, ROWS, COLUMNS); \
    }                                                                 \
  }
  BLOCKS
}

void add_slices(Address out, int32_t out_stride, Address sums, int32_t sums_stride, uint32_t count, uint32_t slices,
                int32_t slice_stride) {
  for (; count > 0; count--, out += out_stride, sums += sums_stride) {
    Sum total = AT(Sum, sums);
    for (uint32_t slice = 1; slice < slices; slice++) total += AT(Sum, sums + slice * slice_stride);
    AT(Output, out) = (Output)total;
  }
}

void scaled_add(Address out, Address base, Address step, uint32_t count, uint32_t scale_bits) {
  const union {
    uint32_t bits;
    float value;
  } scale = {scale_bits};
  for (uint32_t i = 0; i < count; i++) {
    ((Output*)out)[i] = (Output)((float)((Output*)base)[i] + scale.value * (float)((Output*)step)[i]);
  }
}

#define COPY_ROWS(name, Type)                                                                                      \
  void name(Address dense, uint32_t dense_row, Address from, int32_t from_row, int32_t from_column, uint32_t rows, \
            uint32_t columns) {                                                                                    \
    for (; rows > 0; rows--, dense += dense_row, from += from_row) {                                               \
      for (uint32_t j = 0; j < columns; j++) ((Type*)dense)[j] = AT(Type, from + j * from_column);                 \
    }                                                                                                              \
  }
COPY_ROWS(copy_inputs, Input)
COPY_ROWS(copy_words, uint32_t)

#define EACH_ELEMENT(i, j)                        \
  for (uint32_t i = 0; i < patch->row_count; i++) \
    for (uint32_t j = 0; j < patch->column_count; j++)
#define DENSE(Type, i, j) AT(Type, patch->dense + i * patch->dense_row + j * patch->dense_column)
#define SCATTERED(Type, i, j) AT(Type, patch->base + patch->rows[i].offset + patch->columns[j].offset)

void gather_inputs(const Patch* patch) { EACH_ELEMENT(i, j) DENSE(Input, i, j) = SCATTERED(Input, i, j); }
void gather_outputs(const Patch* patch) { EACH_ELEMENT(i, j) DENSE(Output, i, j) = SCATTERED(Output, i, j); }
void scatter_outputs(const Patch* patch) { EACH_ELEMENT(i, j) SCATTERED(Output, i, j) = DENSE(Output, i, j); }

void gather_padded_inputs(const Patch* patch) {
  EACH_ELEMENT(i, j) {
    const uint32_t at = patch->rows[i].coordinates + patch->columns[j].coordinates;
    const bool is_inside = (((at + patch->low) ^ (at + patch->high)) & patch->guards) == patch->guards;
    DENSE(Input, i, j) = is_inside ? SCATTERED(Input, i, j) : (Input)0;
  }
}

void gather_periodic_inputs(const Patch* patch) { gather_padded_inputs(patch); }
#endif
