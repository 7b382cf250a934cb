// Six untaken and four taken branches per iteration (with the loop branch), all to aligned targets.
#include "macros.h"

MAIN
    li        s0, 1200
    li        s1, 1
loop:
    .rept     6
    beqz      s1, done
    addi      a0, a0, 1
    .endr
    .rept     3
    bnez      s1, 1f
    addi      a0, a0, 100
1:  add       a0, a0, s0
    .endr
    addi      s0, s0, -1
    bnez      s0, loop
done:
    ret
