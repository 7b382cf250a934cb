// div, divu, rem and remu with divisors of every magnitude and both signs, 0 and -1 included.
#include "macros.h"

RANDOM_WORDS words, 256, 1

MAIN
    la        s1, words
    li        s0, 255
loop:
    lw        t0, 0(s1)
    lw        t1, 4(s1)
    addi      s1, s1, 4
    sra       t2, t1, s0
    srl       t3, t1, s0
    div       t4, t0, t2
    add       a0, a0, t4
    divu      t4, t0, t3
    add       a0, a0, t4
    rem       t4, t0, t3
    add       a0, a0, t4
    remu      t4, t0, t2
    add       a0, a0, t4
    div       t4, t1, t2
    rem       t5, t4, t2
    add       a0, a0, t5
    addi      s0, s0, -1
    bnez      s0, loop
    ret
