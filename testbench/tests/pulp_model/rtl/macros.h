// Shared by all programs: CORE-V instructions spelt with .insn, so that a stock
// assembler takes them, pseudo-random static data, and the checksum.
// NCORES comes from the test. main(core id) returns the core's exit value; an
// assembly main may use every register but ra and sp, as crt0 needs none afterwards.
#ifndef MACROS_H
#define MACROS_H

#define EXIT_ADDRESS 0x1A104000

// Post-increment accesses: use the address in base, then add step to base.
.macro cv_lb  rd, base, step;  .insn i 0x0b, 0, \rd, \base, \step;  .endm
.macro cv_lh  rd, base, step;  .insn i 0x0b, 1, \rd, \base, \step;  .endm
.macro cv_lw  rd, base, step;  .insn i 0x0b, 2, \rd, \base, \step;  .endm
.macro cv_lbu rd, base, step;  .insn i 0x0b, 4, \rd, \base, \step;  .endm
.macro cv_sb  rs, base, step;  .insn s 0x2b, 0, \rs, \step(\base);  .endm
.macro cv_sw  rs, base, step;  .insn s 0x2b, 2, \rs, \step(\base);  .endm
// The same with the step in a register, and a load from base + index (no increment).
.macro cv_lw_r rd, base, step;   .insn r 0x2b, 3, 0x02, \rd, \base, \step;   .endm
.macro cv_sw_r rs, base, step;   .insn r 0x2b, 3, 0x12, \step, \base, \rs;   .endm
.macro cv_lw_x rd, base, index;  .insn r 0x2b, 3, 0x06, \rd, \base, \index;  .endm

// rd += a * b, and rd += the dot product of four signed bytes.
.macro cv_mac      rd, a, b;  .insn r 0x2b, 3, 0x48, \rd, \a, \b;  .endm
.macro cv_sdotsp_b rd, a, b;  .insn r 0x7b, 1, 0x54, \rd, \a, \b;  .endm

// Hardware loops (level 0 is the inner one). `end` labels the instruction after the
// body. cv_setup takes its count in one of t0-t6; it and cv_setupi start the
// body at the next instruction. All need word alignment and `.option norvc`.
// Ranges are not checked: cv_setupi reaches over at most 30 instructions.
.macro HWLOOP_OP op, level, rs1, imm
    .word ((\imm) << 20) | ((\rs1) << 15) | (4 << 12) | (\op << 8) | (\level << 7) | 0x2b
.endm
.macro cv_starti level, start;       HWLOOP_OP 0, \level, 0, ((\start-.)>>2);     .endm
.macro cv_endi   level, end;         HWLOOP_OP 2, \level, 0, ((\end-.)>>2);       .endm
.macro cv_counti level, count;       HWLOOP_OP 4, \level, 0, (\count);            .endm
.macro cv_setupi level, count, end;  HWLOOP_OP 6, \level, ((\end-.)>>2), (\count); .endm
.macro cv_setup  level, reg, end;    HWLOOP_OP 7, \level, .Lreg_\reg, ((\end-.)>>2); .endm
.set .Lreg_t0, 5;  .set .Lreg_t1, 6;  .set .Lreg_t2, 7
.set .Lreg_t3, 28; .set .Lreg_t4, 29; .set .Lreg_t5, 30; .set .Lreg_t6, 31

// Static L1 arrays, each aligned to 64 bytes. x steps by a linear congruence.
.macro RANDOM_WORDS name, count, seed
    .pushsection .data
    .balign 64
\name:
    .set .Lx, \seed
    .rept \count
    .set .Lx, (.Lx * 1664525 + 1013904223) & 0xffffffff
    .word .Lx ^ (.Lx >> 16)
    .endr
    .popsection
.endm
.macro RANDOM_F32 name, count, seed     // either sign, magnitude in [0.5, 2)
    .pushsection .data
    .balign 64
\name:
    .set .Lx, \seed
    .rept \count
    .set .Lx, (.Lx * 1664525 + 1013904223) & 0xffffffff
    .word (.Lx & 0x80000000) | 0x3f000000 | ((.Lx >> 7) & 0xffffff)
    .endr
    .popsection
.endm
.macro ZERO_WORDS name, count
    .pushsection .bss
    .balign 64
\name:
    .zero 4 * (\count)
    .popsection
.endm

// a0 = a0 * 31 + word, from 0, over a block of words in row order. Uses t0-t4 and base.
.macro CHECKSUM base, rows, columns, row_bytes
    li    a0, 0
    li    t0, \rows
    li    t4, 31
91: mv    t1, \base
    addi  t2, \base, 4 * (\columns)
92: lw    t3, 0(t1)
    mul   a0, a0, t4
    addi  t1, t1, 4
    add   a0, a0, t3
    bne   t1, t2, 92b
    addi  \base, \base, \row_bytes
    addi  t0, t0, -1
    bnez  t0, 91b
.endm

// Opens a word-aligned main without compressed instructions.
.macro MAIN
    .text
    .balign 4
    .option norvc
    .globl main
main:
.endm

#endif
