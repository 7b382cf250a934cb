// cv.sdotsp.b: one accumulator and two, with and without a load just before.
#include "macros.h"

RANDOM_WORDS words, 256, 1

MAIN
    li        s0, 36
    li        a1, 0
loop:
    la        s1, words
    cv_setupi 0, 64, 1f
    cv_lw     t0, s1, 4
    cv_lw     t1, s1, 4
    cv_sdotsp_b a0, t0, t1
    cv_sdotsp_b a0, t1, t1
    cv_lw     t2, s1, 4
    cv_lw     t3, s1, 4
    cv_sdotsp_b a1, t2, t0
    cv_sdotsp_b a0, t3, a1
1:  addi      s0, s0, -1
    bnez      s0, loop
    xor       a0, a0, a1
    ret
