// The inner loops, for one type. loops.S has them for CORE-V and loops_plain.c in plain C.
// loops.S knows the order of these fields. Every count is at least 1, but for k and words.
#ifndef TILEBENCH_LOOPS_H
#define TILEBENCH_LOOPS_H

#include "step.h"

// out = init + a b, for a grid of blocks.
typedef struct {
  Address a, b, init, out;
  uint32_t row_blocks, column_blocks;
  int32_t a_row, a_k, b_column, b_k;
  int32_t init_row, init_column, out_row, out_column;
  uint32_t k;
  uint32_t words;                        // the part of k that is read in words; the remainder is read by element
  uint32_t init_is_final, out_is_final;  // whether they have the output's type, rather than that of partial sums
} Blocks;

// A block is 1 to 4 by 1 to 4, 1 by 8 or 8 by 1. Only 1 by 1 has a k_unroll of 2.
void multiply_blocks(const Blocks* blocks, uint32_t rows, uint32_t columns, uint32_t k_unroll);

// Each output is the sum of `slices` >= 2 partial sums, at intervals of slice_stride bytes.
void add_slices(Address out, int32_t out_stride, Address sums, int32_t sums_stride, uint32_t count, uint32_t slices,
                int32_t slice_stride);

void scaled_add(Address out, Address base, Address step, uint32_t count, uint32_t scale_bits);

void copy_inputs(Address dense, uint32_t dense_row, Address from, int32_t from_row, int32_t from_column, uint32_t rows,
                 uint32_t columns);
// The words that it reads need no alignment.
void copy_words(Address dense, uint32_t dense_row, Address from, int32_t from_row, int32_t from_column, uint32_t rows,
                uint32_t columns);

// Element (i, j) of a dense matrix is at base + rows[i].offset + columns[j].offset. The table of columns is read
// past its end, by one entry or by `period`.
typedef struct {
  Address dense;
  uint32_t dense_row;
  const IndexEntry* rows;
  uint32_t row_count;
  const IndexEntry* columns;
  uint32_t column_count;
  Address base;
  uint32_t dense_column;
  uint32_t low, high, guards, period;  // as in Indexed
} Patch;

void gather_inputs(const Patch* patch);
void gather_padded_inputs(const Patch* patch);
void gather_periodic_inputs(const Patch* patch);
void gather_outputs(const Patch* patch);
void scatter_outputs(const Patch* patch);

#endif
