// fp32 matmul with rows of 128 bytes, so that a column of A or B lies in one bank.
// C[M][N] = A[M][K] x transpose(B[N][K]), in 4x2 tiles.
// Each core takes one contiguous block of the columns of C. The product is repeated REPS times.
#include "macros.h"

#define M 32
#define N 32
#define K 32
#ifndef PADDING
#define PADDING 0
#endif
#define LDA (128+PADDING)    // row strides in bytes
#define LDB (128+PADDING)
#define LDC (128+PADDING)
#define REPS 3
#define ROWS M
#define COLS (N / NCORES)

RANDOM_F32 A, (M*LDA/4), 11
RANDOM_F32 B, (N*LDB/4), 22
ZERO_WORDS C, (M*LDC/4)

MAIN
    la        s1, A
    la        s2, B
    la        s3, C
    li        t0, COLS*LDB                  // this core's block
    cv_mac    s2, t0, a0
    li        t0, COLS*4
    cv_mac    s3, t0, a0
    li        s0, REPS
    li        t5, COLS/2
    li        t6, K/1
repeat:
    mv        s4, s1
    mv        s5, s3
    li        s6, ROWS/4
tile_row:
    mv        s7, s2
    mv        s8, s5
    cv_setup  1, t5, row_end
    mv        a1, s4
    mv        a2, s7
    fmv.w.x   f16, zero
    fmv.w.x   f17, zero
    fmv.w.x   f18, zero
    fmv.w.x   f19, zero
    fmv.w.x   f20, zero
    fmv.w.x   f21, zero
    fmv.w.x   f22, zero
    fmv.w.x   f23, zero
    cv_setup  0, t6, k_end
    flw       f0, 0(a1)
    flw       f1, LDA(a1)
    flw       f2, 2*LDA(a1)
    flw       f3, 3*LDA(a1)
    flw       f8, 0(a2)
    flw       f9, LDB(a2)
    addi      a1, a1, 4
    addi      a2, a2, 4
    fmadd.s   f16, f0, f8, f16
    fmadd.s   f18, f1, f8, f18
    fmadd.s   f20, f2, f8, f20
    fmadd.s   f22, f3, f8, f22
    fmadd.s   f17, f0, f9, f17
    fmadd.s   f19, f1, f9, f19
    fmadd.s   f21, f2, f9, f21
    fmadd.s   f23, f3, f9, f23
k_end:
    fsw       f16, 0(s8)
    fsw       f17, 4(s8)
    fsw       f18, LDC(s8)
    fsw       f19, LDC+4(s8)
    fsw       f20, 2*LDC(s8)
    fsw       f21, 2*LDC+4(s8)
    fsw       f22, 3*LDC(s8)
    fsw       f23, 3*LDC+4(s8)
    addi      s8, s8, 8
    addi      s7, s7, 2*LDB
row_end:
    addi      s4, s4, 4*LDA
    addi      s5, s5, 4*LDC
    addi      s6, s6, -1
    bnez      s6, tile_row
    addi      s0, s0, -1
    bnez      s0, repeat
    CHECKSUM  s3, ROWS, COLS, LDC
    ret
