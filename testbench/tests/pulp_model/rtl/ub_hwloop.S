// Single hardware loops: the shortest body, counts of 1, 2 and more, each way of setting up.
#include "macros.h"

MAIN
    li        s0, 250
    li        t0, 9
loop:
    cv_setupi 0, 10, 1f
    addi      a0, a0, 1
    xor       a0, a0, s0
    addi      a0, a0, 3
1:  cv_setup  0, t0, 2f
    addi      a0, a0, 1
    slli      t1, a0, 3
    xor       a0, a0, t1
    add       a0, a0, s0
2:  cv_setupi 1, 1, 3f
    addi      a0, a0, 5
    addi      a0, a0, 6
    addi      a0, a0, 7
3:  cv_starti 0, 4f
    cv_endi   0, 5f
    cv_counti 0, 2
4:  addi      a0, a0, 8
    xor       a0, a0, s0
    addi      a0, a0, 9
5:  addi      s0, s0, -1
    bnez      s0, loop
    ret
