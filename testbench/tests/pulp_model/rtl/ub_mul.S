// Dependent mul, and the three high-word multiplies.
#include "macros.h"

MAIN
    li        s0, 1000
    li        a0, 0x12345679
    li        s1, 0x9e3779b1
loop:
    .rept     4
    mul       a0, a0, s1
    .endr
    mulh      t0, a0, s1
    mulhu     t1, t0, s1
    mulhsu    t2, a0, t1
    add       a0, a0, t2
    ori       a0, a0, 1
    addi      s0, s0, -1
    bnez      s0, loop
    ret
