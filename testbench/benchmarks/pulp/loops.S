// The inner loops of matmul kernels, on random operands, for timing the simulator. One of the names below is defined.
#include "models/pulp/device/memory_map.h"
#include "testbench/tests/pulp_model/rtl/macros.h"

// Read as fp16, these floats would overflow; the halves that replace them lie in [0.5, 1), with either sign.
RANDOM_F32 operands, 8192, 1

#if defined(FP32_4X4)
#define MAC(c, a, b) fmadd.s c, a, b, c
#elif defined(FP16_4X4)
#define MAC(c, a, b) .insn r 0x33, 2, 0x48, c, a, b  // vfmac.h
#elif defined(FP16_DOT_4X4)
#define MAC(c, a, b) .insn r 0x33, 2, 0x4b, c, a, b  // vfdotpex.s.h
#elif defined(INT8_4X4)
#define MAC(c, a, b) cv_sdotsp_b c, a, b
#endif

MAIN
    la t0, operands
#if defined(FP16_4X4) || defined(FP16_DOT_4X4)
    li t1, 32768
    add t1, t1, t0
    li t3, 0x83ff83ff
    li t4, 0x38003800
1:  lw t2, 0(t0)
    and t2, t2, t3
    or t2, t2, t4
    cv_sw t2, t0, 4
    bne t0, t1, 1b
    la t0, operands
#endif

#if defined(DMA)
    bnez a0, 2f
    li t0, PULP_EVENT_BASE
    li t1, 1 << PULP_EVENT_DMA
    sw t1, 0(t0)
    li s0, 500
1:  lw t1, PULP_DMA_COMMAND - PULP_EVENT_BASE(t0)
    .irp word, (PULP_DMA_INCREMENT | PULP_DMA_EVENT | PULP_DMA_TO_L1 | 65536), PULP_L1_BASE, PULP_L2_BASE
    li t1, \word
    sw t1, PULP_DMA_COMMAND - PULP_EVENT_BASE(t0)
    .endr
    lw t1, PULP_EVENT_WAIT_CLEAR - PULP_EVENT_BASE(t0)
    li t1, 1
    sw t1, PULP_DMA_STATUS - PULP_EVENT_BASE(t0)
    addi s0, s0, -1
    bnez s0, 1b
2:  ret

#else
    li t1, 1040
    mul gp, t1, a0
    add gp, gp, t0
    li tp, TILES
tile:
    mv t0, gp
    andi t1, tp, 0x3c
    slli t1, t1, 6
    add t1, t1, gp
#if defined(NAIVE)
    li a0, 0
    addi t2, t0, 256
1:  lw a1, 0(t0)
    lw a2, 0(t1)
    addi t0, t0, 4
    addi t1, t1, 256
    fmadd.s a0, a1, a2, a0
    bne t0, t2, 1b
#else
    .irp c, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, t3, t4, t5, t6
    li \c, 0
    .endr
    cv_setupi 0, 61, 1f
    .irp a, a0, a1, a2
    cv_lw \a, t0, 244
    .endr
    cv_lw a3, t0, -728
    .irp b, a4, a5, a6
    cv_lw \b, t1, 4
    .endr
    cv_lw a7, t1, 112
    MAC(s0, a0, a4); MAC(s1, a1, a4); MAC(s2, a2, a4); MAC(s3, a3, a4)
    MAC(s4, a0, a5); MAC(s5, a1, a5); MAC(s6, a2, a5); MAC(s7, a3, a5)
    MAC(s8, a0, a6); MAC(s9, a1, a6); MAC(s10, a2, a6); MAC(s11, a3, a6)
    MAC(t3, a0, a7); MAC(t4, a1, a7); MAC(t5, a2, a7); MAC(t6, a3, a7)
1:
#endif
    addi tp, tp, -1
    bnez tp, tile
    ret
#endif
