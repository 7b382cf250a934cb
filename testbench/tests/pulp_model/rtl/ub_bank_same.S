// Every core loads from one bank back to back, and stores to its own word of that bank.
#include "macros.h"

RANDOM_WORDS words, 256, 1
ZERO_WORDS slots, 128

MAIN
    la        s1, words
    slli      t0, a0, 6
    la        s2, slots
    add       s2, s2, t0
    li        t0, 2500
    cv_setup  0, t0, 1f
    lw        t1, 0(s1)
    lw        t2, 64(s1)
    lw        t3, 128(s1)
    add       a0, a0, t1
    xor       a0, a0, t2
    add       a0, a0, t3
    sw        a0, 0(s2)
    addi      a0, a0, 1
1:  lw        a0, 0(s2)
    ret
