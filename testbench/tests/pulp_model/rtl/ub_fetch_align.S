// Jumps and taken branches to 16-bit and 32-bit instructions at both halves of a word,
// and straight-line code of mixed sizes.
#include "macros.h"

.macro SHORT insn:vararg
    .option rvc
    \insn
    .option norvc
.endm

MAIN
    li        s0, 800
    li        s1, 1
loop:
    j         1f
    SHORT     c.nop
1:  addi      a0, a0, 1                     // 32 bits, split over two words
    bnez      s1, 2f
    nop
2:  addi      a0, a0, 2                     // the same after a branch
    j         3f
    nop
3:  SHORT     c.addi a0, 3                  // 16 bits, upper half
    bnez      s1, 4f
    SHORT     c.nop
4:  SHORT     c.addi a0, 4                  // 16 bits, upper half
    SHORT     c.j 5f
    SHORT     c.nop
5:  SHORT     c.addi a0, 5                  // 16 bits, lower half
    add       a0, a0, s0
    xor       a0, a0, s1
    SHORT     c.addi a0, 6
    SHORT     c.bnez s1, 6f
    nop
6:  add       a0, a0, s0                    // 32 bits, split over two words
    SHORT     c.addi a0, 7
    addi      s0, s0, -1
    bnez      s0, loop
    ret
