// fmadd.s, each on the result of the one before.
#include "macros.h"

RANDOM_F32 values, 256, 2

MAIN
    la        s1, values
    flw       f0, 0(s1)
    flw       f1, 4(s1)
    fmv.w.x   f2, zero
    li        t0, 3000
    cv_setup  0, t0, 1f
    .rept     8
    fmadd.s   f2, f0, f1, f2
    .endr
1:  fmv.x.w   a0, f2
    ret
