// fp32 fully-connected forward pass, y = W x: A is W, with rows of 256 bytes, and B is x.
// C[M][N] = A[M][K] x B[K][N], in 4x1 tiles, K unrolled by 2.
// Each core takes one contiguous block of the rows of C. The product is repeated REPS times.
#include "macros.h"

#define M 32
#define N 1
#define K 64
#ifndef PADDING
#define PADDING 0
#endif
#define LDA (256+PADDING)    // row strides in bytes
#define LDB 4
#define LDC 4
#define REPS 32
#define ROWS (M / NCORES)
#define COLS N

RANDOM_F32 A, (M*LDA/4), 11
RANDOM_F32 B, (K*LDB/4), 22
ZERO_WORDS C, (M*LDC/4)

MAIN
    la        s1, A
    la        s2, B
    la        s3, C
    li        t0, ROWS*LDA                  // this core's block
    cv_mac    s1, t0, a0
    li        t0, ROWS*LDC
    cv_mac    s3, t0, a0
    li        s0, REPS
    li        t5, COLS/1
    li        t6, K/2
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
    cv_setup  0, t6, k_end
    flw       f0, 0(a1)
    flw       f1, LDA(a1)
    flw       f2, 2*LDA(a1)
    flw       f3, 3*LDA(a1)
    flw       f8, 0(a2)
    fmadd.s   f16, f0, f8, f16
    fmadd.s   f17, f1, f8, f17
    fmadd.s   f18, f2, f8, f18
    fmadd.s   f19, f3, f8, f19
    flw       f0, 4(a1)
    flw       f1, LDA+4(a1)
    flw       f2, 2*LDA+4(a1)
    flw       f3, 3*LDA+4(a1)
    flw       f8, LDB(a2)
    addi      a1, a1, 8
    addi      a2, a2, 2*LDB
    fmadd.s   f16, f0, f8, f16
    fmadd.s   f17, f1, f8, f17
    fmadd.s   f18, f2, f8, f18
    fmadd.s   f19, f3, f8, f19
k_end:
    fsw       f16, 0(s8)
    fsw       f17, LDC(s8)
    fsw       f18, 2*LDC(s8)
    fsw       f19, 3*LDC(s8)
    addi      s8, s8, 4
    addi      s7, s7, 4
row_end:
    addi      s4, s4, 4*LDA
    addi      s5, s5, 4*LDC
    addi      s6, s6, -1
    bnez      s6, tile_row
    addi      s0, s0, -1
    bnez      s0, repeat
    CHECKSUM  s3, ROWS, COLS, LDC
    ret
