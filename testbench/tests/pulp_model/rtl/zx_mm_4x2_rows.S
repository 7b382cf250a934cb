// fp32 matmul with floats in the integer registers (Zfinx) and post-increment loads.
// C[M][N] = A[M][K] x B[K][N], in 4x2 tiles.
// Each core takes one contiguous block of the rows of C. The product is repeated REPS times.
// cflags: -march=rv32imc_zicsr_zfinx -mabi=ilp32
#include "macros.h"

#define M 32
#define N 30
#define K 27
#define LDA 108    // row strides in bytes
#define LDB 120
#define LDC 120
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
    li        t5, COLS/2
    li        t6, K
repeat:
    mv        s4, s1
    mv        s5, s3
    li        s6, ROWS/4
tile_row:
    mv        s7, s2
    mv        s8, s5
    cv_setup  1, t5, row_end
    mv        s9, s4
    mv        s10, s7
    li        a0, 0
    li        a1, 0
    li        a2, 0
    li        a3, 0
    li        a4, 0
    li        a5, 0
    li        a6, 0
    li        a7, 0
    cv_setup  0, t6, k_end
    cv_lw     s11, s9, LDA
    cv_lw     gp, s9, LDA
    cv_lw     tp, s9, LDA
    cv_lw     t0, s9, (4-3*LDA)
    cv_lw     t1, s10, 4
    cv_lw     t2, s10, (LDB-4)
    fmadd.s   a0, s11, t1, a0
    fmadd.s   a2, gp, t1, a2
    fmadd.s   a4, tp, t1, a4
    fmadd.s   a6, t0, t1, a6
    fmadd.s   a1, s11, t2, a1
    fmadd.s   a3, gp, t2, a3
    fmadd.s   a5, tp, t2, a5
    fmadd.s   a7, t0, t2, a7
k_end:
    cv_sw     a0, s8, 4
    cv_sw     a1, s8, (LDC-4)
    cv_sw     a2, s8, 4
    cv_sw     a3, s8, (LDC-4)
    cv_sw     a4, s8, 4
    cv_sw     a5, s8, (LDC-4)
    cv_sw     a6, s8, 4
    cv_sw     a7, s8, (4-3*LDC)
    addi      s7, s7, 8
row_end:
    addi      s4, s4, 4*LDA
    addi      s5, s5, 4*LDC
    addi      s6, s6, -1
    bnez      s6, tile_row
    addi      s0, s0, -1
    bnez      s0, repeat
    CHECKSUM  s3, ROWS, COLS, LDC
    ret
