// Zfinx hazards: loads into each FP operand, FP results into integer work, stores, addresses,
// branches and jumps, overwritten destinations, and work behind fdiv.s and fsqrt.s.
// cflags: -march=rv32imc_zicsr_zfinx -mabi=ilp32
#include "macros.h"

RANDOM_F32 values, 256, 2
ZERO_WORDS slots, 32

MAIN
    la        s3, values
    slli      t0, a0, 4
    la        s2, slots
    add       s2, s2, t0
    li        s0, 200
loop:
    andi      t0, a0, 0x3c0
    add       s1, s3, t0
    cv_lw     a1, s1, 4                     // a load into each operand
    fadd.s    a4, a1, a1
    cv_lw     a2, s1, 4
    fmul.s    a5, a4, a2
    cv_lw     a3, s1, 4
    fmadd.s   a6, a1, a2, a3
    fmadd.s   a6, a4, a5, a6                // a chain, stored at once
    sw        a6, 0(s2)
    lw        a7, 0(s1)                     // the FPU overwrites a loaded register
    fsub.s    a7, a6, a1
    add       a0, a0, a7                    // FPU to ALU
    xori      t1, a1, 1                     // ALU to FPU to multiplier
    fmax.s    t2, t1, a2
    mul       a0, a0, t2
    fmul.s    t3, a1, a3                    // a load overwrites an FP result
    lw        t3, 4(s1)
    flt.s     t4, a1, a2                    // FPU to branch
    beqz      t4, 1f
    addi      a0, a0, 1
1:  fsgnj.s   t5, s1, s1                    // FPU to address
    lw        t5, 8(t5)
    la        t6, 2f                        // FPU to jalr
    fsgnj.s   t6, t6, t6
    jr        t6
2:  lw        t0, 12(s1)
    fcvt.w.s  t1, t0, rtz
    fcvt.s.w  t2, a0
    add       a0, a0, t1
    xor       a0, a0, t2
    fdiv.s    a4, a1, a2                    // used at once
    add       a0, a0, a4
    fdiv.s    a4, a3, a2                    // overwritten by the ALU
    li        a4, 5
    fabs.s    a5, a3
    fsqrt.s   a5, a5
    .rept     20
    addi      a0, a0, 3                     // independent integer work
    .endr
    fdiv.s    a6, t3, t5                    // independent FP work
    lw        t0, 16(s1)
    fmul.s    t1, a1, a3
    add       a0, a0, a4
    add       a0, a0, a5
    add       a0, a0, a6
    add       a0, a0, t0
    add       a0, a0, t1
    addi      s0, s0, -1
    bnez      s0, loop
    ret
