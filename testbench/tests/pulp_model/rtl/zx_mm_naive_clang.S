// The textbook fp32 matmul, 40x30x36, as clang 19 compiles it at -O2 with Zfinx and the CORE-V extensions, for 1 core
// and for 8. Each core takes one contiguous block of rows.
// cflags: -march=rv32imc_zfinx_xcvmem_xcvmac_xcvalu_xcvbi -mabi=ilp32
#include "macros.h"

RANDOM_F32 A, (40*30), 11
RANDOM_F32 B, (30*36), 22
    .local C
    .comm C, 40*36*4, 64

    .text
matmul:
    blez      a3, .LBB0_10
    addi      sp, sp, -16
    sw        s0, 12(sp)
    sw        s1, 8(sp)
    sw        s2, 4(sp)
    li        a6, 0
    slli      a7, a4, 2
    slli      t0, a5, 2
    j         .LBB0_3
.LBB0_2:
    addi      a6, a6, 1
    add       a0, a0, t0
    beq       a6, a3, .LBB0_9
.LBB0_3:
    blez      a4, .LBB0_2
    li        t1, 0
    mul       s0, a6, a4
    slli      t2, s0, 2
    add       t2, t2, a2
    mv        t3, a1
    j         .LBB0_6
.LBB0_5:
    slli      s0, t1, 2
    add       s0, s0, t2
    sw        t4, 0(s0)
    addi      t1, t1, 1
    addi      t3, t3, 4
    beq       t1, a4, .LBB0_2
.LBB0_6:
    li        t4, 0
    blez      a5, .LBB0_5
    mv        t5, a0
    mv        t6, t3
    mv        s0, a5
.LBB0_8:
    lw        s2, 0(t5)
    lw        s1, 0(t6)
    fmadd.s   t4, s2, s1, t4
    addi      s0, s0, -1
    add       t6, t6, a7
    addi      t5, t5, 4
    cv.bneimm s0, 0, .LBB0_8
    j         .LBB0_5
.LBB0_9:
    lw        s0, 12(sp)
    lw        s1, 8(sp)
    lw        s2, 4(sp)
    addi      sp, sp, 16
.LBB0_10:
    ret

    .globl main
    .type main, @function
main:
#if NCORES == 1
    addi      sp, sp, -16
    sw        ra, 12(sp)
    sw        s0, 8(sp)
    sw        s1, 4(sp)
    lui       a1, 1
    addi      s1, a1, 1664
    mul       s0, a0, s1
    lui       a1, %hi(C)
    addi      a1, a1, %lo(C)
    add       s0, s0, a1
    addi      a1, s1, -960
    mul       a0, a0, a1
    lui       a1, %hi(A)
    addi      a1, a1, %lo(A)
    add       a0, a0, a1
    lui       a1, %hi(B)
    addi      a1, a1, %lo(B)
    li        a3, 40
    li        a4, 36
    li        a5, 30
    mv        a2, s0
    call      matmul
    li        a0, 0
    add       a1, s0, s1
.LBB1_1:
    cv.lw     a2, (s0), 4
    slli      a3, a0, 5
    sub       a0, a3, a0
    add       a0, a0, a2
    bne       s0, a1, .LBB1_1
    lw        ra, 12(sp)
    lw        s0, 8(sp)
    lw        s1, 4(sp)
    addi      sp, sp, 16
    ret
#else
    addi      sp, sp, -16
    sw        ra, 12(sp)
    sw        s0, 8(sp)
    li        a1, 720
    mul       s0, a0, a1
    lui       a1, %hi(C)
    addi      a1, a1, %lo(C)
    add       s0, s0, a1
    li        a1, 600
    mul       a0, a0, a1
    lui       a1, %hi(A)
    addi      a1, a1, %lo(A)
    add       a0, a0, a1
    lui       a1, %hi(B)
    addi      a1, a1, %lo(B)
    li        a3, 5
    li        a4, 36
    li        a5, 30
    mv        a2, s0
    call      matmul
    li        a0, 0
    addi      a1, s0, 720
.LBB1_1:
    cv.lw     a2, (s0), 4
    slli      a3, a0, 5
    sub       a0, a3, a0
    add       a0, a0, a2
    bne       s0, a1, .LBB1_1
    lw        ra, 12(sp)
    lw        s0, 8(sp)
    addi      sp, sp, 16
    ret
#endif
    .size main, . - main
