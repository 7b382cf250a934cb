// Post-increment loads and stores, with the new base or the loaded value used at once.
#include "macros.h"

RANDOM_WORDS words, 256, 1
ZERO_WORDS copy, 128

MAIN
    li        s0, 50
    li        s3, 8
loop:
    la        s1, words
    la        s2, copy
    cv_setupi 0, 32, 1f
    cv_lw     t0, s1, 4
    cv_lw     t1, s1, 4
    cv_sw     t0, s2, 4
    cv_sw_r   t1, s2, s3
    cv_lw_r   t2, s1, s3
    add       a0, a0, t2
    cv_lbu    t3, s1, 1
    cv_lb     t4, s1, 1
    cv_lh     t5, s1, 2
    xor       a0, a0, s1
    cv_lw_x   t6, s1, s3
    cv_sb     t3, s2, 4
    add       a0, a0, t4
    add       a0, a0, t5
    add       a0, a0, t6
1:  addi      s0, s0, -1
    bnez      s0, loop
    lw        t0, -12(s2)
    add       a0, a0, t0
    ret
