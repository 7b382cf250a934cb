// multiply_blocks, and a loop for each size of block.
// A 4x4 block takes every register: 16 sums, 6 operands, 4 pointers, 4 strides and sp. All else is in the frame.

  .set OUT, RA
  .set INIT, S1
  .set A, GP
  .set B, TP
  .set A_ROW, T0
  .set B_COLUMN, T1
  .set A_WRAP, T2  // from a block's last row back to its first, one step further along k
  .set B_WRAP, S0
  .set HELD, 10      // the operands of the block's shorter side
  .set STREAMED, 14  // two registers that take turns at the longer side
  .set SUMS, 16

  .set FRAME_BYTES, 0
.irp slot, ENTRY, WORDS, A_WORD_WRAP, B_WORD_WRAP, SINGLES, A_SINGLE_WRAP, B_SINGLE_WRAP, A_REWIND, B_ADVANCE, A_DOWN, B_START, COLUMNS, COLUMNS_LEFT, ROWS_LEFT, INIT_IS_FINAL, OUT_IS_FINAL
  .set \slot, FRAME_BYTES
  .set FRAME_BYTES, FRAME_BYTES + 4
.endr
// A walk over c has four steps: to the next column, the next row, the next block, and the next row of blocks.
  .set INIT_WALK, FRAME_BYTES
  .set OUT_WALK, FRAME_BYTES + 16
  .set SAVED, FRAME_BYTES + 32
  .set FRAME_BYTES, SAVED + 64 + 48 * FLOAT_FILE

.macro each_saved integer, float
  .set at, SAVED
  .irp register, ra, gp, tp, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    \integer \register, at(sp)
    .set at, at + 4
  .endr
  .if FLOAT_FILE
    .irp register, fs2, fs3, fs4, fs5, fs6, fs7, fs8, fs9, fs10, fs11
      \float \register, at(sp)
      .set at, at + 4
    .endr
  .endif
.endm

// Calls `action bytes, sum, pointer, step` for each sum of the block. The steps are in a0 to a2.
.macro each_sum action, bytes, pointer
  .set index, 0
  .rept ROWS * COLS
    .set step, A0 + ((index % COLS == COLS - 1) & 1) + ((index == ROWS * COLS - 1) & 1)
    \action \bytes, SUMS+index, \pointer, step
    .set index, index + 1
  .endr
.endm
.macro load_walk walk
  lw a2, \walk+8(sp)
  .if COLS > 1
    lw a0, \walk(sp)
  .endif
  .if ROWS > 1
    lw a1, \walk+4(sp)
  .endif
.endm
.macro widen_sum bytes, sum, pointer, step
  widen \sum
.endm
.macro store_narrowed bytes, sum, pointer, step
  narrow \sum
  store_scalar \bytes, \sum, \pointer, \step
.endm
.macro store_both_lanes bytes, sum, pointer, step
  add_sums \sum, \sum
  .if FLOAT_FILE
    r_type 0x53, 0, 0x70, \sum, \sum, 0  // fmv.x.w
  .endif
  r_type 0x13, 5, 0, \sum, \sum, 16  // srli
  store_bits \bytes, \sum, \pointer, \step
.endm

.macro load_operand bytes, value, of_a, position
  .if \of_a && \position == ROWS - 1
    load_lanes \bytes, \value, A, A_WRAP
  .elseif \of_a
    load_lanes \bytes, \value, A, A_ROW
  .elseif \position == COLS - 1
    load_lanes \bytes, \value, B, B_WRAP
  .else
    load_lanes \bytes, \value, B, B_COLUMN
  .endif
.endm

// One step along k. Only a 1x1 block uses a value straight after its load.
.macro k_step bytes
  .set holds_a, (ROWS <= COLS) & 1
  .set shorter, COLS + holds_a * (ROWS - COLS)
  .set longer, ROWS + COLS - shorter
  .set i, 0
  .rept shorter
    load_operand \bytes, HELD+i, holds_a, i
    .set i, i + 1
  .endr
  load_operand \bytes, STREAMED, (1-holds_a), 0
  .set j, 0
  .rept longer
    .if j + 1 < longer
      load_operand \bytes, STREAMED+(j+1)%2, (1-holds_a), (j+1)
    .endif
    .set i, 0
    .rept shorter
      .if holds_a
        accumulate SUMS+i*COLS+j, HELD+i, STREAMED+j%2
      .else
        accumulate SUMS+j*COLS+i, STREAMED+j%2, HELD+i
      .endif
      .set i, i + 1
    .endr
    .set j, j + 1
  .endr
.endm

.macro k_loop bytes, count, k_unroll
  lw a0, \count(sp)
  lw t2, \count+4(sp)
  lw s0, \count+8(sp)
  .if \k_unroll == 2
    srli a1, a0, 1
    andi a0, a0, 1
    beqz a1, 5f
    hardware_loop 0, A1, 5f
    load_operand \bytes, HELD+1, 1, 0
    load_operand \bytes, STREAMED, 0, 0
    load_operand \bytes, HELD+2, 1, 0
    load_operand \bytes, STREAMED+1, 0, 0
    accumulate SUMS, HELD+1, STREAMED
    accumulate SUMS, HELD+2, STREAMED+1
5:
  .endif
  beqz a0, 6f
  hardware_loop 0, A0, 6f
  k_step \bytes
6:
.endm

.macro block rows, columns, k_unroll
  .set ROWS, \rows
  .set COLS, \columns
function block_\rows\()x\columns\()x\k_unroll
1:
  .if WIDENED
    lw a3, INIT_IS_FINAL(sp)
    load_walk INIT_WALK
    beqz a3, 7f
    each_sum load_scalar, OUTPUT_BYTES, INIT
    each_sum widen_sum, 0, 0
  .else
    load_walk INIT_WALK
    each_sum load_lanes, SUM_BYTES, INIT
  .endif
2:
  k_loop 4, WORDS, \k_unroll
  .if LANES_LOG2
    k_loop INPUT_BYTES, SINGLES, \k_unroll
  .endif
  lw a3, A_REWIND(sp)
  lw a4, B_ADVANCE(sp)
  lw a5, COLUMNS_LEFT(sp)
  add gp, gp, a3
  .if WIDENED
    lw a3, OUT_IS_FINAL(sp)
  .endif
  load_walk OUT_WALK
  add tp, tp, a4
  addi a5, a5, -1
  sw a5, COLUMNS_LEFT(sp)
  .if WIDENED
    beqz a3, 8f
    each_sum store_narrowed, OUTPUT_BYTES, OUT
  .elseif SUM_BYTES == 2
    each_sum store_both_lanes, SUM_BYTES, OUT
  .else
    each_sum store_scalar, SUM_BYTES, OUT
  .endif
  bnez a5, 1b
  j next_block_row
  .if WIDENED
7:  each_sum load_scalar, SUM_BYTES, INIT
    j 2b
8:  each_sum store_scalar, SUM_BYTES, OUT
    bnez a5, 1b
    j next_block_row
  .endif
end_function block_\rows\()x\columns\()x\k_unroll
.endm

// The wraps of one operand, whose block has `last` + 1 rows `side` apart. Leaves the length of k, in bytes, in t3.
.macro plan_operand side, last, k_stride, wraps
  lw t4, \k_stride(a0)
  mul t5, \side, \last
  mul t3, t4, a7
  sub t6, t4, t5
  sw t6, SINGLES+\wraps(sp)
  slli t4, t4, LANES_LOG2
  sub t6, t4, t5
  sw t6, WORDS+\wraps(sp)
.endm

.macro plan_walk strides, walk
  lw t3, \strides(a0)
  lw t4, \strides+4(a0)
  mul t5, t3, a4
  sw t4, \walk(sp)
  mul t6, t4, a5
  sub t6, t3, t6
  sw t6, \walk+4(sp)
  sub t6, t4, t5
  sw t6, \walk+8(sp)
  add t5, t5, t3
  mul t6, t4, a6
  sub t5, t5, t6
  sw t5, \walk+12(sp)
.endm

.macro jump_to_block rows, columns
  .if (\rows <= 4 && \columns <= 4) || \rows * \columns == 8
    j block_\rows\()x\columns\()x1
  .elseif \rows == 1 && \columns == 5
    j block_1x1x2
  .else
    unimp
  .endif
.endm

function multiply_blocks
  addi sp, sp, -FRAME_BYTES
  each_saved sw, fsw
  lw gp, 0(a0)
  lw tp, 4(a0)
  lw s1, 8(a0)
  lw ra, 12(a0)
  lw t3, 16(a0)
  lw a6, 20(a0)
  lw t0, 24(a0)
  lw t1, 32(a0)
  lw a7, 56(a0)
  lw t4, 60(a0)
  sw t3, ROWS_LEFT(sp)
  sw a6, COLUMNS(sp)
  sw tp, B_START(sp)
  sw t4, WORDS(sp)
  slli t4, t4, LANES_LOG2
  sub t4, a7, t4
  sw t4, SINGLES(sp)
  .if WIDENED
    lw t3, 64(a0)
    lw t4, 68(a0)
    sw t3, INIT_IS_FINAL(sp)
    sw t4, OUT_IS_FINAL(sp)
  .endif
  sw a6, COLUMNS_LEFT(sp)
  mul a6, a6, a2
  addi a4, a1, -1
  addi a5, a2, -1
  plan_operand t0, a4, 28, 4
  neg t3, t3
  sw t3, A_REWIND(sp)
  mul t3, t0, a1
  sw t3, A_DOWN(sp)
  plan_operand t1, a5, 36, 8
  mul t4, t1, a2
  sub t3, t4, t3
  sw t3, B_ADVANCE(sp)
  plan_walk 40, INIT_WALK
  plan_walk 48, OUT_WALK
  // The table of jumps has 8 to a row of blocks; the one to 1x1x2 takes the place of 1x5.
  slli a4, a4, 3
  add a4, a4, a5
  slli a3, a3, 2
  add a4, a4, a3
  slli a4, a4, 2
  la a5, 1f-16
  add a4, a4, a5
  sw a4, ENTRY(sp)
  jr a4
1:
.irp rows, 1, 2, 3, 4, 5, 6, 7, 8
  .irp columns, 1, 2, 3, 4, 5, 6, 7, 8
    jump_to_block \rows, \columns
  .endr
.endr

next_block_row:
  lw a0, ROWS_LEFT(sp)
  lw a1, ENTRY(sp)
  addi a0, a0, -1
  beqz a0, 1f
  sw a0, ROWS_LEFT(sp)
  lw a2, A_DOWN(sp)
  lw a3, INIT_WALK+12(sp)
  lw a4, OUT_WALK+12(sp)
  lw a5, COLUMNS(sp)
  lw tp, B_START(sp)
  add gp, gp, a2
  add s1, s1, a3
  add ra, ra, a4
  sw a5, COLUMNS_LEFT(sp)
  jr a1
1:
  each_saved lw, flw
  addi sp, sp, FRAME_BYTES
  ret
end_function multiply_blocks

.irp rows, 1, 2, 3, 4
  .irp columns, 1, 2, 3, 4
    block \rows, \columns, 1
  .endr
.endr
  block 1, 8, 1
  block 8, 1, 1
  block 1, 1, 2
