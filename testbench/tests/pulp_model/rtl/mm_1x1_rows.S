// fp32 matmul.
// C[M][N] = A[M][K] x B[K][N], in 1x1 tiles.
// Each core takes one contiguous block of the rows of C. The product is repeated REPS times.
#include "macros.h"

#define M 24
#define N 22
#define K 26
#define LDA 104    // row strides in bytes
#define LDB 88
#define LDC 88
#define REPS 3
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
    li        t6, K/1
repeat:
    mv        s4, s1
    mv        s5, s3
    li        s6, ROWS/1
tile_row:
    mv        s7, s2
    mv        s8, s5
    cv_setup  1, t5, row_end
    mv        a1, s4
    mv        a2, s7
    fmv.w.x   f16, zero
    cv_setup  0, t6, k_end
    flw       f0, 0(a1)
    flw       f8, 0(a2)
    addi      a1, a1, 4
    addi      a2, a2, LDB
    fmadd.s   f16, f0, f8, f16
k_end:
    fsw       f16, 0(s8)
    addi      s8, s8, 4
    addi      s7, s7, 4
row_end:
    addi      s4, s4, LDA
    addi      s5, s5, LDC
    addi      s6, s6, -1
    bnez      s6, tile_row
    addi      s0, s0, -1
    bnez      s0, repeat
    CHECKSUM  s3, ROWS, COLS, LDC
    ret
