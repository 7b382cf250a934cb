// fp32 fully-connected weight gradient, the outer product dW[M][N] = dy[M] x[N], four at a time.
// Each core takes one contiguous block of rows. The product is repeated REPS times.
#include "macros.h"

#define M 32
#define N 60
#define REPS 24
#define ROWS (M / NCORES)

RANDOM_F32 dy, M, 11
RANDOM_F32 x, N, 22
ZERO_WORDS dW, (M*N)

MAIN
    la        s1, dy
    la        s2, x
    la        s3, dW
    li        t0, ROWS*4
    cv_mac    s1, t0, a0
    li        t0, ROWS*N*4
    cv_mac    s3, t0, a0
    li        s0, REPS
    li        t5, ROWS
repeat:
    mv        a1, s1
    mv        a3, s3
    cv_setup  1, t5, rows_end
    flw       f0, 0(a1)
    mv        a2, s2
    cv_setupi 0, (N/4), row_end
    flw       f1, 0(a2)
    flw       f2, 4(a2)
    flw       f3, 8(a2)
    flw       f4, 12(a2)
    fmul.s    f5, f0, f1
    fmul.s    f6, f0, f2
    fmul.s    f7, f0, f3
    fmul.s    f8, f0, f4
    fsw       f5, 0(a3)
    fsw       f6, 4(a3)
    fsw       f7, 8(a3)
    fsw       f8, 12(a3)
    addi      a2, a2, 16
    addi      a3, a3, 16
row_end:
    addi      a1, a1, 4                     // the two loop ends must be 8 bytes apart
    nop
rows_end:
    addi      s0, s0, -1
    bnez      s0, repeat
    CHECKSUM  s3, ROWS, N, (4*N)
    ret
