// The sizes of a variant, and its instructions as macros. Registers are numbers, so that macros can compute them.

  .set FP32, 0
  .set BF16, 1
  .set FP16, 2
  .set INT8, 3
  .set IS_16_BIT, (FORMAT == BF16 || FORMAT == FP16) & 1
  .set FLOAT_FILE, (ZFINX == 0 && FORMAT != INT8) & 1
  .set LANES_LOG2, IS_16_BIT + 2 * ((FORMAT == INT8) & 1)
  .set INPUT_BYTES, 4 >> LANES_LOG2
  .set OUTPUT_BYTES, 4 >> IS_16_BIT
  .set SUM_BYTES, OUTPUT_BYTES << WIDENED

  .set RA, 1
  .set SP, 2
  .set GP, 3
  .set TP, 4
  .set T0, 5
  .set T1, 6
  .set T2, 7
  .set S0, 8
  .set S1, 9
  .set A0, 10
  .set A1, 11
  .set A2, 12
  .set A3, 13
  .set A4, 14
  .set A5, 15
  .set A6, 16
  .set A7, 17
  .set T3, 28
  .set T4, 29
  .set T5, 30
  .set T6, 31

.macro r_type opcode, funct3, funct7, rd, rs1, rs2
  .word (\funct7) << 25 | (\rs2) << 20 | (\rs1) << 15 | (\funct3) << 12 | (\rd) << 7 | (\opcode)
.endm

.macro hardware_loop level, count, end
  .word ((\end - .) >> 2) << 20 | (\count) << 15 | (\level) << 7 | 0x472b
.endm

// Loads extend with zeros. These two add a register to the base afterwards, the next two a constant.
.macro load_bits bytes, value, base, step
  r_type 0x2b, 3, (\bytes>>1)+8*(1-(\bytes>>2)), \value, \base, \step
.endm
.macro store_bits bytes, value, base, step
  r_type 0x2b, 3, (\bytes>>1)+0x10, \step, \base, \value
.endm
.macro load_next bytes, value, base, step
  r_type 0x0b, (\bytes>>1)+4*(1-(\bytes>>2)), 0, \value, \base, \step
.endm
.macro store_next bytes, value, base
  r_type 0x2b, \bytes>>1, 0, \bytes, \base, \value
.endm
.macro load_indexed bytes, value, base, index
  r_type 0x2b, 3, (\bytes>>1)+4+8*(1-(\bytes>>2)), \value, \base, \index
.endm

// The float register file has no post-increment. Its 16-bit load fills the upper half with ones, which suits scalars.
.macro load_scalar bytes, value, base, step
  .if FLOAT_FILE
    r_type 0x07, \bytes>>1, 0, \value, \base, 0
    r_type 0x33, 0, 0, \base, \base, \step
  .else
    load_bits \bytes, \value, \base, \step
  .endif
.endm
.macro store_scalar bytes, value, base, step
  .if FLOAT_FILE
    r_type 0x27, \bytes>>1, 0, 0, \base, \value
    r_type 0x33, 0, 0, \base, \base, \step
  .else
    store_bits \bytes, \value, \base, \step
  .endif
.endm

// The lanes that are not loaded are zero, so one element goes through the same packed instruction as a whole word.
.macro load_lanes bytes, value, base, step
  .if FLOAT_FILE && \bytes < 4
    load_bits \bytes, T6, \base, \step
    r_type 0x53, 0, 0x78, \value, T6, 0  // fmv.w.x
  .else
    load_scalar \bytes, \value, \base, \step
  .endif
.endm

.macro fused_multiply_add sum, left, right
  r_type 0x43, 7, (\sum)<<2, \sum, \left, \right
.endm

.macro accumulate sum, left, right
  .if FORMAT == FP32
    fused_multiply_add \sum, \left, \right
  .elseif FORMAT == INT8
    r_type 0x7b, 1, 0x54, \sum, \left, \right  // cv.sdotsp.b
  .elseif WIDENED
    r_type 0x33, FORMAT, 0x4b, \sum, \left, \right  // vfdotpex.s
  .else
    r_type 0x33, FORMAT, 0x48, \sum, \left, \right  // vfmac
  .endif
.endm

.macro add_sums sum, term
  .if FORMAT == INT8
    r_type 0x33, 0, 0, \sum, \sum, \term
  .elseif SUM_BYTES == 4
    r_type 0x53, 7, 0, \sum, \sum, \term  // fadd.s
  .else
    r_type 0x33, FORMAT+4, 0x41, \sum, \sum, \term  // vfadd.r: adds the low lane of term to both lanes
  .endif
.endm

.macro widen value
  r_type 0x53, 0, 0x20, \value, \value, 10-4*FORMAT  // fcvt.s.ah or fcvt.s.h
.endm
.macro narrow value
  r_type 0x53, 3+2*FORMAT, 0x22, \value, \value, 0  // fcvt.ah.s or fcvt.h.s
.endm

.macro function name
  .globl \name
  .type \name, @function
\name:
.endm
.macro end_function name
  .size \name, . - \name
.endm
