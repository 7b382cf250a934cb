// fdiv.s and fsqrt.s on varied operands, with the result used at once.
#include "macros.h"

RANDOM_F32 values, 256, 2

MAIN
    li        s0, 3
loop:
    la        s1, values
    cv_setupi 0, 255, 1f
    flw       f0, 0(s1)
    flw       f1, 4(s1)
    addi      s1, s1, 4
    fdiv.s    f2, f0, f1
    fabs.s    f2, f2
    fsqrt.s   f3, f2
    fmv.x.w   t0, f3
    add       a0, a0, t0
1:  addi      s0, s0, -1
    bnez      s0, loop
    ret
