// Loads whose result is used by the next instruction, and the same one instruction later.
#include "macros.h"

RANDOM_WORDS words, 256, 1

MAIN
    la        s1, words
    li        s0, 1000
loop:
    .rept     4
    lw        t0, 0(s1)
    add       a0, a0, t0
    lbu       t1, 5(s1)
    xor       a0, t1, a0
    .endr
    .rept     2
    lw        t0, 8(s1)
    addi      a0, a0, 3
    add       a0, a0, t0
    .endr
    andi      t2, a0, 0x3f0
    la        s1, words
    add       s1, s1, t2
    addi      s0, s0, -1
    bnez      s0, loop
    ret
