// fp32 matmul with floats in the integer registers (Zfinx) and post-increment loads.
// C[M][N] = A[M][K] x B[K][N], in 1x1 tiles.
// Each core takes one contiguous block of the rows of C. The product is repeated REPS times.
// cflags: -march=rv32imc_zicsr_zfinx -mabi=ilp32
#include "macros.h"

#define M 24
#define N 22
#define K 26
#define LDA 104    // row strides in bytes
#define LDB 88
#define LDC 88
#define REPS 4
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
    li        t6, K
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
    li        a0, 0
    cv_setup  0, t6, k_end
    cv_lw     a3, a1, 4
    cv_lw     a4, a2, LDB
    fmadd.s   a0, a3, a4, a0
k_end:
    cv_sw     a0, s8, 4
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
