// flw followed by its consumer in each operand position, and FP results stored or moved at once.
#include "macros.h"

RANDOM_F32 values, 256, 2
ZERO_WORDS slot, 2

MAIN
    la        s1, values
    la        s2, slot
    li        s0, 900
loop:
    flw       f0, 0(s1)
    fadd.s    f4, f0, f0
    flw       f1, 4(s1)
    fmul.s    f5, f4, f1
    flw       f2, 8(s1)
    fmadd.s   f6, f0, f1, f2
    fsw       f6, 0(s2)
    flw       f3, 12(s1)
    fsw       f3, 4(s2)
    flw       f7, 0(s2)
    addi      a0, a0, 1
    fsub.s    f7, f7, f5
    fmv.x.w   t0, f7
    add       a0, a0, t0
    andi      t1, a0, 0x3f0
    la        s1, values
    add       s1, s1, t1
    addi      s0, s0, -1
    bnez      s0, loop
    ret
