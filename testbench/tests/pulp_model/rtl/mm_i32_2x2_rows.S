// int32 matmul with cv.mac and post-increment accesses.
// C[M][N] = A[M][K] x B[K][N], in 2x2 tiles.
// Each core takes one contiguous block of the rows of C. The product is repeated REPS times.
#include "macros.h"

#define M 32
#define N 22
#define K 25
#define LDA 100    // row strides in bytes
#define LDB 88
#define LDC 88
#define REPS 5
#define ROWS (M / NCORES)
#define COLS N

RANDOM_WORDS A, (M*LDA/4), 11
RANDOM_WORDS B, (K*LDB/4), 22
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
    li        t5, COLS/2
    li        t6, K/1
repeat:
    mv        s4, s1
    mv        s5, s3
    li        s6, ROWS/2
tile_row:
    mv        s7, s2
    mv        s8, s5
    cv_setup  1, t5, row_end
    mv        a4, s4
    mv        a5, s7
    li        a0, 0
    li        a1, 0
    li        a2, 0
    li        a3, 0
    cv_setup  0, t6, k_end
    cv_lw     a6, a4, LDA
    cv_lw     a7, a4, (4-LDA)
    cv_lw     s9, a5, 4
    cv_lw     s10, a5, (LDB-4)
    cv_mac    a0, a6, s9
    cv_mac    a2, a7, s9
    cv_mac    a1, a6, s10
    cv_mac    a3, a7, s10
k_end:
    cv_sw     a0, s8, 4
    cv_sw     a1, s8, (LDC-4)
    cv_sw     a2, s8, 4
    cv_sw     a3, s8, (4-LDC)
    addi      s7, s7, 8
row_end:
    addi      s4, s4, 2*LDA
    addi      s5, s5, 2*LDC
    addi      s6, s6, -1
    bnez      s6, tile_row
    addi      s0, s0, -1
    bnez      s0, repeat
    CHECKSUM  s3, ROWS, COLS, LDC
    ret
