// jal, and jalr with its target register written long before, by the instruction before,
// by a load just before and by a load two before.
#include "macros.h"

ZERO_WORDS slot, 1

MAIN
    li        s0, 900
    la        s1, slot
    la        s2, leaf
    sw        s2, 0(s1)
loop:
    j         1f
    addi      a0, a0, 100
1:  jal       t0, leaf
    jalr      t0, s2
    mv        t1, s2
    jalr      t0, t1
    lw        t1, 0(s1)
    jalr      t0, t1
    lw        t1, 0(s1)
    addi      a0, a0, 1
    jalr      t0, t1
    addi      s0, s0, -1
    bnez      s0, loop
    j         done
leaf:
    add       a0, a0, s0
    jr        t0
done:
    ret
