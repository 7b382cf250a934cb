// The textbook fp32 matmul, 40x14x36, as GCC 12 compiles it at -O2 for 1 core and for 8: no CORE-V instructions.
// Each core takes one contiguous block of rows. The product is repeated twice.
#include "macros.h"

RANDOM_F32 A, (40*14), 11
RANDOM_F32 B, (14*36), 22
ZERO_WORDS C, (40*36)

    .text
matmul:
    ble       a3, zero, .L1
    slli      t3, a3, 3
    add       t3, t3, a3
    mv        a7, a2
    slli      t3, t3, 2
    li        t4, 0
    addi      t1, a1, 2016
    li        a6, 36
.L3:
    mv        a3, t1
    mv        a1, a7
    li        a2, 0
.L6:
    fmv.w.x   fa5, zero
    addi      a5, a3, -2016
    mv        a4, a0
.L4:
    flw       fa3, 0(a4)
    flw       fa4, 0(a5)
    addi      a5, a5, 144
    addi      a4, a4, 4
    fmadd.s   fa5, fa3, fa4, fa5
    bne       a3, a5, .L4
    fsw       fa5, 0(a1)
    addi      a2, a2, 1
    addi      a1, a1, 4
    addi      a3, a3, 4
    bne       a2, a6, .L6
    addi      t4, t4, 36
    addi      a0, a0, 56
    addi      a7, a7, 144
    bne       t3, t4, .L3
.L1:
    ret

    .globl main
main:
#if NCORES == 1
    addi      sp, sp, -32
    li        a5, 4096
    sw        s1, 20(sp)
    addi      s1, a5, 1664
    mul       a2, a0, s1
    addi      a5, a5, -1856
    sw        s0, 24(sp)
    sw        s2, 16(sp)
    sw        s3, 12(sp)
    lui       s3, %hi(B)
    li        a3, 40
    addi      a1, s3, %lo(B)
    sw        ra, 28(sp)
    mul       a0, a0, a5
    lui       a5, %hi(C)
    addi      a5, a5, %lo(C)
    add       s0, a2, a5
    lui       a5, %hi(A)
    addi      a5, a5, %lo(A)
    mv        a2, s0
    add       s2, a0, a5
    mv        a0, s2
    call      matmul
    li        a3, 40
    mv        a2, s0
    mv        a0, s2
    addi      a1, s3, %lo(B)
    call      matmul
    mv        a2, s0
    add       a3, s0, s1
    li        a0, 0
.L10:
    lw        a5, 0(a2)
    slli      a4, a0, 5
    sub       a0, a4, a0
    addi      a2, a2, 4
    add       a0, a0, a5
    bne       a3, a2, .L10
    lw        ra, 28(sp)
    lw        s0, 24(sp)
    lw        s1, 20(sp)
    lw        s2, 16(sp)
    lw        s3, 12(sp)
    addi      sp, sp, 32
    jr        ra
#else
    li        a2, 720
    mul       a2, a0, a2
    li        a5, 280
    addi      sp, sp, -16
    sw        s0, 8(sp)
    sw        s1, 4(sp)
    sw        s2, 0(sp)
    lui       s2, %hi(B)
    li        a3, 5
    addi      a1, s2, %lo(B)
    sw        ra, 12(sp)
    mul       a0, a0, a5
    lui       a5, %hi(C)
    addi      a5, a5, %lo(C)
    add       s0, a2, a5
    lui       a5, %hi(A)
    addi      a5, a5, %lo(A)
    mv        a2, s0
    add       s1, a0, a5
    mv        a0, s1
    call      matmul
    li        a3, 5
    mv        a2, s0
    mv        a0, s1
    addi      a1, s2, %lo(B)
    call      matmul
    mv        a2, s0
    addi      a3, s0, 720
    li        a0, 0
.L10:
    lw        a5, 0(a2)
    slli      a4, a0, 5
    sub       a0, a4, a0
    addi      a2, a2, 4
    add       a0, a0, a5
    bne       a3, a2, .L10
    lw        ra, 12(sp)
    lw        s0, 8(sp)
    lw        s1, 4(sp)
    lw        s2, 0(sp)
    addi      sp, sp, 16
    jr        ra
#endif
