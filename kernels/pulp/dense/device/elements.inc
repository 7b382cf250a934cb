// The loops that go element by element: reductions, updates, copies and gathers.

function add_slices
  addi a5, a5, -1
  hardware_loop 1, A4, 2f
  mv t0, a2
  load_scalar SUM_BYTES, T1, T0, A6
  hardware_loop 0, A5, 1f
  load_scalar SUM_BYTES, T2, T0, A6
  .if !FLOAT_FILE
    nop  // a body has three instructions, and the load's result is a cycle away
  .endif
  add_sums T1, T2
1:
  .if WIDENED
    narrow T1
  .endif
  store_scalar OUTPUT_BYTES, T1, A0, A1
  add a2, a2, a3
2:
  ret
end_function add_slices

function scaled_add
  .if FORMAT != INT8
    li a5, OUTPUT_BYTES
    .if FLOAT_FILE
      fmv.w.x fa4, a4
    .endif
    hardware_loop 0, A3, 1f
    load_scalar OUTPUT_BYTES, T0, A1, A5
    load_scalar OUTPUT_BYTES, T1, A2, A5
    .if IS_16_BIT
      widen T0
      widen T1
    .endif
    fused_multiply_add T0, T1, A4
    .if IS_16_BIT
      narrow T0
    .endif
    store_scalar OUTPUT_BYTES, T0, A0, A5
  .endif
1:
  ret
end_function scaled_add

.macro copy_rows name, bytes
function \name
  srli t0, a6, 1
  andi a6, a6, 1
1:
  mv t1, a0
  mv t2, a2
  beqz t0, 2f
  hardware_loop 0, T0, 2f
  load_bits \bytes, T3, T2, A4
  load_bits \bytes, T4, T2, A4
  store_next \bytes, T3, T1
  store_next \bytes, T4, T1
2:
  beqz a6, 3f
  load_bits \bytes, T3, T2, A4
  store_next \bytes, T3, T1
3:
  add a0, a0, a1
  add a2, a2, a3
  addi a5, a5, -1
  bnez a5, 1b
  ret
end_function \name
.endm

  copy_rows copy_inputs, INPUT_BYTES
  copy_rows copy_words, 4

// A patch's fields up to dense_column, in a1 to a7 and t5.
.macro load_patch
  .set at, 0
  .irp register, a1, a2, a3, a4, a5, a6, a7, t5
    lw \register, at(a0)
    .set at, at + 4
  .endr
.endm

.macro move_patch name, bytes, gathers
function \name
  load_patch
  addi a3, a3, 4
  mv t2, a1
  hardware_loop 1, A4, 2f
  addi t1, a5, 4
  load_next 4, T0, A3, 8
  load_next 4, T3, T1, 8
  add t0, t0, a7
  hardware_loop 0, A6, 1f
  .if \gathers
    load_indexed \bytes, T4, T0, T3
    load_next 4, T3, T1, 8
    store_bits \bytes, T4, T2, T5
  .else
    load_bits \bytes, T4, T2, T5
    r_type 0x2b, 3, (\bytes>>1)+0x14, T3, T0, T4  // store at t0 + t3
    load_next 4, T3, T1, 8
  .endif
1:
  add a1, a1, a2
  mv t2, a1
2:
  ret
end_function \name
.endm

  move_patch gather_inputs, INPUT_BYTES, 1
  move_patch gather_outputs, OUTPUT_BYTES, 1
  move_patch scatter_outputs, OUTPUT_BYTES, 0

// Padding needs more registers: low, high and guards are in s1 to s3.
.macro padded_function name, registers:vararg
function \name
  addi sp, sp, -48
  .irp number, \registers
    sw s\number, 4*\number(sp)
  .endr
  load_patch
  lw s1, 32(a0)
  lw s2, 36(a0)
  lw s3, 40(a0)
.endm
.macro end_padded_function name, registers:vararg
  .irp number, \registers
    lw s\number, 4*\number(sp)
  .endr
  addi sp, sp, 48
  ret
end_function \name
.endm

// Takes the next row: its address in t0, and its coordinates plus low and high in s4 and t6.
.macro next_padded_row
  load_next 4, T6, A3, 4
  load_next 4, T0, A3, 4
  add s4, t6, s1
  add t6, t6, s2
  add t0, t0, a7
  mv t1, a5
  mv t2, a1
.endm
// From a column's coordinates in t4: a0 equals the guards unless the element is padding.
.macro test_guards
  add a0, t4, s4
  add t4, t4, t6
  xor a0, a0, t4
  and a0, a0, s3
.endm

// A hardware loop cannot branch, so padding is read from a zero on the stack: its distance from there is multiplied by 0.
padded_function gather_padded_inputs, 1, 2, 3, 4, 5
  sw zero, 0(sp)
  sub a7, a7, sp
  addi s5, s3, -1
  hardware_loop 1, A4, 2f
  next_padded_row
  load_next 4, T4, T1, 4
  hardware_loop 0, A6, 1f
  load_next 4, T3, T1, 4
  test_guards
  sltu a0, s5, a0
  add t3, t3, t0
  mul t3, t3, a0
  load_indexed INPUT_BYTES, T3, SP, T3
  load_next 4, T4, T1, 4
  store_bits INPUT_BYTES, T3, T2, T5
1:
  add a1, a1, a2
  nop  // the outer loop ends two instructions or more after the inner one
2:
end_padded_function gather_padded_inputs, 1, 2, 3, 4, 5

// One test serves a whole phase: the columns that are a multiple of the period apart, such as one tap of all channels.
  .set S5, 21
  .set S6, 22
  .set S9, 25
  .set S10, 26
padded_function gather_periodic_inputs, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
  lw t0, 44(a0)
  slli s5, t0, 3   // from one column of a phase to the next, in the table
  mul s6, t0, t5   // and in the dense matrix
  divu t1, a6, t0  // the columns of a phase; those before s7 in the table have one more
  mul t2, t1, t0
  sub t2, a6, t2
  slli t2, t2, 3
  add s7, a5, t2
  add s8, a5, s5   // the end of the phases
  bnez t1, 1f
  mv s8, s7
1:
  mv a6, t1
2:
  next_padded_row
3:
  lw t4, 0(t1)
  addi s9, t1, 4
  sltu t3, t1, s7
  add t3, t3, a6
  mv s10, t2
  addi t1, t1, 8
  add t2, t2, t5
  test_guards
  bne a0, s3, 5f
  load_bits 4, A0, S9, S5
  hardware_loop 0, T3, 4f
  load_indexed INPUT_BYTES, T4, T0, A0
  load_bits 4, A0, S9, S5
  store_bits INPUT_BYTES, T4, S10, S6
4:
  bne t1, s8, 3b
  add a1, a1, a2
  addi a4, a4, -1
  bnez a4, 2b
  j 7f
5:
  hardware_loop 0, T3, 6f
  store_bits INPUT_BYTES, 0, S10, S6
  nop
  nop
6:
  j 4b
7:
end_padded_function gather_periodic_inputs, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
