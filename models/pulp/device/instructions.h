// Assembler macros, for .S files, for the instructions that clang 22 lacks. It supports the other CORE-V extensions
// (xcvalu, xcvbi, xcvbitmanip, xcvelw, xcvmac, xcvmem, xcvsimd), and scalar fp16 as zfh or zhinx.
#ifndef TILEBENCH_PULP_INSTRUCTIONS_H
#define TILEBENCH_PULP_INSTRUCTIONS_H
// clang-format off

// Hardware loops; level 0 is the inner one. `end` labels the instruction after the body, which starts at the next
// instruction. A body is word-aligned, has three instructions or more, and holds no branch and nothing compressed.
// `count` is a register's number for cv_setup, and a constant for cv_setupi, whose body has at most 30 instructions.
.macro cv_setup level, count, end
  .word (((\end - .) >> 2) << 20) | ((\count) << 15) | ((\level) << 7) | 0x472b
.endm
.macro cv_setupi level, count, end
  .word ((\count) << 20) | (((\end - .) >> 2) << 15) | ((\level) << 7) | 0x462b
.endm

// Two 16-bit floats in a register (Xfvec and Xfaux): `packed VFMAC, FP16, rd, rs1, rs2`.
#define FP16 2
#define BF16 1
#define REPLICATED 4  // added to the format: both lanes take the low half of rs2
#define VFADD 0x41
#define VFSUB 0x42
#define VFMUL 0x43
#define VFMIN 0x45
#define VFMAX 0x46
#define VFMAC 0x48     // rd += rs1 * rs2, lane by lane
#define VFMRE 0x49     // rd = rs1 * rs2 - rd
#define VFDOTPEX 0x4b  // fp32 rd += rs1 . rs2, as two fused multiply-adds, the low lane first
#define VFCPKA 0x58    // rounds the fp32 rs1 into the low lane and rs2 into the high one
.macro packed operation, format, rd, rs1, rs2
  .insn r 0x33, \format, \operation, \rd, \rs1, \rs2
.endm

// Scalars, in the low half of a register. A bf16 instruction is the fp16 one with 5 in place of the rounding mode.
#define SCALAR_FP16 7
#define SCALAR_BF16 5
.macro fmacex format, rd, rs1, rs2  // fp32 rd += rs1 * rs2
  .insn r 0x53, \format, 0x2a, \rd, \rs1, \rs2
.endm
.macro fcvt_ah_s rd, rs1
  .insn r 0x53, SCALAR_BF16, 0x22, \rd, \rs1, x0
.endm
.macro fcvt_s_ah rd, rs1
  .insn r 0x53, 0, 0x20, \rd, \rs1, x6
.endm

#endif
