// The body of isa_corev, which supplies the operands and immediates.
// A test runs one instruction over a table of operand triples and hashes what it produces.
// The tests form eight groups; group g runs on core g mod NCORES. The hash of its n-th test is
// stored at signature + 1024 g + 4 n (signature is the start of the TCDM) and folded into the
// core's exit value. Operands are a1, a2, a3 (or fa1, fa2, fa3); a3 is also the destination.
#include "macros.h"

    .data
signature:
    .zero 8 * 1024

// The tables. .Lw is a pseudo-random word, .Lf a pseudo-random float of moderate size.
.set .Lx, SEED
.macro STEP
    .set .Lx, (.Lx * 1664525 + 1013904223) & 0xffffffff
    .set .Lw, .Lx ^ (.Lx >> 16)
    .set .Lf, (.Lx & 0x80000000) | (0x3d000000 + ((.Lx >> 3) & 0x7ffffff))
.endm
.macro RANDOM_TRIPLES count, kind
    .rept 3 * \count
    STEP
    .word \kind
    .endr
.endm
.macro EDGE_PAIRS kind, edges:vararg    // every pair; the third operand is an edge or random
    .set .Lcount, 0
    .irp a, \edges
    .set .Lcount, .Lcount + 1
    .endr
    .irp a, \edges
    .irp b, \edges
    STEP
    .set .Lc, \kind
    .set .Ln, (.Lx >> 16) % (2 * .Lcount)
    .irp c, \edges
    .if .Ln == 0
    .set .Lc, \c
    .endif
    .set .Ln, .Ln - 1
    .endr
    .word \a, \b, .Lc
    .endr
    .endr
.endm
.macro EDGE_SINGLES kind, edges:vararg
    .irp a, \edges
    .word \a
    .rept 2
    STEP
    .word \kind
    .endr
    .endr
.endm
int_pairs:   EDGE_PAIRS .Lw, INT_EDGES
             RANDOM_TRIPLES 24, .Lw
int_pairs_end:
int_singles: EDGE_SINGLES .Lw, INT_EDGES, INT_MORE
             RANDOM_TRIPLES 8, .Lw
int_singles_end:
fp_pairs:    EDGE_PAIRS .Lf, FP_EDGES
             .word FP_TRIPLES
             RANDOM_TRIPLES 24, .Lf
fp_pairs_end:
fp_singles:  EDGE_SINGLES .Lf, FP_EDGES, FP_MORE
             RANDOM_TRIPLES 8, .Lf
fp_singles_end:
source:      RANDOM_TRIPLES 8, .Lw      // read by the loads
scratch:     .zero 96                   // written by the stores of group 0
stored:      .zero 96                   // and of group 2

// s0 core, s1 multiplier, s2 and s3 the table's bounds, s4 next signature word, t2 a test's hash.
.macro FOLD hash, value
    xor   \hash, \hash, \value
    mul   \hash, \hash, s1
    srli  t0, \hash, 15
    xor   \hash, \hash, t0
.endm
.macro TABLE name
    la    s2, \name
    la    s3, \name\()_end
.endm
.macro GROUP g
99: .if \g < 8
    li    t0, \g % NCORES
    beq   t0, s0, 98f
    j     99f
98: la    s4, signature + 1024 * \g
    .endif
.endm
.macro OPEN
    mv    t1, s2
    li    t2, 1
1:  lw    a1, 0(t1)
    lw    a2, 4(t1)
    lw    a3, 8(t1)
    addi  t1, t1, 12
.endm
.macro CLOSE
    FOLD  t2, a3
    bne   t1, s3, 1b
    sw    t2, 0(s4)
    addi  s4, s4, 4
    FOLD  a0, t2
.endm
.macro INT insn:vararg
    OPEN
    \insn
    CLOSE
.endm
.macro INT_MASKED mask, insn:vararg     // keeps a2 within what the instruction defines
    OPEN
    andi  a2, a2, \mask
    \insn
    CLOSE
.endm
.macro BRANCH op, against
    OPEN
    \op   a1, \against, 2f
    not   a3, a3
2:  CLOSE
.endm
.macro ACCESS buffer, insn:vararg       // base a4 of any alignment, step or index a5 in -16..15
    OPEN
    andi  a4, a1, 7
    la    t3, \buffer + 40
    add   a4, a4, t3
    srai  a5, a2, 27
    \insn
    sub   a4, a4, t3
    FOLD  t2, a4
    .ifnc \buffer, source
    addi  t4, t3, -16
2:  lw    t5, 0(t4)
    FOLD  t2, t5
    addi  t4, t4, 4
    addi  t5, t3, 28
    bne   t4, t5, 2b
    .endif
    CLOSE
.endm
.macro FP result, insn:vararg           // hashes fflags too, and clears it
    OPEN
    fmv.w.x fa1, a1
    fmv.w.x fa2, a2
    fmv.w.x fa3, a3
    \insn
    .ifc \result, float
    fmv.x.w a3, fa3
    .endif
    fsflags t3, zero
    FOLD  t2, t3
    CLOSE
.endm
.macro ROUNDED table, result, insn:vararg   // each static mode, then each mode through frm
    TABLE \table
    .irp mode, rne, rtz, rdn, rup, rmm
    FP    \result, \insn, \mode
    .endr
    TABLE fp_singles
    .irp mode, 1, 2, 3, 4, 0
    fsrmi \mode
    FP    \result, \insn, dyn
    .endr
.endm
.macro SIMD op, immediates:vararg       // vector, scalar and immediate forms of both widths
    .irp w, h, b
    TABLE int_pairs
    INT   cv.\op\().\w a3, a1, a2
    INT   cv.\op\().sc.\w a3, a1, a2
    TABLE int_singles
    .irp i, \immediates
    INT   cv.\op\().sci.\w a3, a1, \i
    .endr
    .endr
.endm

MAIN
    mv    s0, a0
    li    a0, 1
    li    s1, 0x9e3779b1

GROUP 0     // RV32I and M
    TABLE int_pairs
    .irp op, add, sub, sll, slt, sltu, xor, srl, sra, or, and
    INT   \op a3, a1, a2
    .endr
    .irp op, mul, mulh, mulhsu, mulhu, div, divu, rem, remu
    INT   \op a3, a1, a2
    .endr
    .irp op, beq, bne, blt, bge, bltu, bgeu
    BRANCH \op, a2
    .endr
    TABLE int_singles
    .irp op, addi, slti, sltiu, xori, ori, andi
    .irp i, IMM12
    INT   \op a3, a1, \i
    .endr
    .endr
    .irp op, slli, srli, srai
    .irp i, UIMM5
    INT   \op a3, a1, \i
    .endr
    .endr
    .irp op, lb, lbu, lh, lhu, lw
    ACCESS source, \op a3, -3(a4)
    .endr
    .irp op, sb, sh, sw
    ACCESS scratch, \op a3, 5(a4)
    .endr

GROUP 1     // CORE-V ALU and bit manipulation
    TABLE int_pairs
    .irp op, slet, sletu, min, minu, max, maxu, clipr, clipur, ror, extractr, extractur, bclrr, bsetr
    INT   cv.\op a3, a1, a2
    .endr
    .irp op, addnr, addunr, addrnr, addurnr, subnr, subunr, subrnr, suburnr
    INT   cv.\op a3, a1, a2
    .endr
    INT_MASKED 0x1ef, cv.insertr a3, a1, a2
    .irp op, addn, addun, addrn, addurn, subn, subun, subrn, suburn
    .irp i, UIMM5
    INT   cv.\op a3, a1, a2, \i
    .endr
    .endr
    TABLE int_singles
    .irp op, abs, exths, exthz, extbs, extbz, ff1, fl1, clb, cnt
    INT   cv.\op a3, a1
    .endr
    .irp i, UIMM5
    INT   cv.clip a3, a1, \i
    INT   cv.clipu a3, a1, \i
    .irp radix, 0, 1, 2, 3
    INT   cv.bitrev a3, a1, \radix, \i
    .endr
    .irp op, extract, extractu, insert, bclr, bset
    INT   cv.\op a3, a1, 31 - \i, \i
    INT   cv.\op a3, a1, (31 - \i) / 3, \i
    .endr
    .endr

GROUP 2     // CORE-V multiply-accumulate, immediate branches, loads and stores
    TABLE int_pairs
    .irp op, mac, msu, muls, mulu, mulhhs, mulhhu
    INT   cv.\op a3, a1, a2
    .endr
    .irp op, muls, mulu, mulhhs, mulhhu, macs, macu, machhs, machhu
    .irp i, UIMM5
    INT   cv.\op\()n a3, a1, a2, \i
    INT   cv.\op\()rn a3, a1, a2, \i
    .endr
    .endr
    TABLE int_singles
    .irp i, IMM5
    BRANCH cv.beqimm, \i
    BRANCH cv.bneimm, \i
    .endr
    .irp op, lb, lbu, lh, lhu, lw
    .irp i, IMM12
    ACCESS source, cv.\op a3, (a4), \i
    .endr
    ACCESS source, cv.\op a3, (a4), a5
    ACCESS source, cv.\op a3, a5(a4)
    .endr
    .irp op, sb, sh, sw
    .irp i, IMM12
    ACCESS stored, cv.\op a3, (a4), \i
    .endr
    ACCESS stored, cv.\op a3, (a4), a5
    ACCESS stored, cv.\op a3, a5(a4)
    .endr

GROUP 3     // SIMD arithmetic, logic and shifts
    .irp op, add, sub, avg, min, max, or, xor, and
    SIMD  \op, IMM6
    .endr
    .irp op, avgu, minu, maxu
    SIMD  \op, UIMM6
    .endr
    .irp op, srl, sra, sll
    SIMD  \op, UIMM3
    INT   cv.\op\().sci.h a3, a1, UIMM4
    .endr
    INT   cv.abs.h a3, a1
    INT   cv.abs.b a3, a1
    .irp op, extract, extractu, insert
    .irp i, 0, 1
    INT   cv.\op\().h a3, a1, \i
    .endr
    .irp i, 0, 1, 2, 3
    INT   cv.\op\().b a3, a1, \i
    .endr
    .endr
    .irp i, 0, 1, 2, 3
    INT   cv.shuffle.sci.h a3, a1, \i
    .irp lanes, UIMM6
    INT   cv.shufflei\i\().sci.b a3, a1, \lanes
    .endr
    .endr
    INT   cv.cplxconj a3, a1
    TABLE int_pairs
    .irp op, shuffle.h, shuffle.b, shuffle2.h, shuffle2.b, pack, pack.h, packhi.b, packlo.b
    INT   cv.\op a3, a1, a2
    .endr

GROUP 4     // SIMD dot products, comparisons and complex numbers
    .irp op, dotusp, dotsp, sdotusp, sdotsp, cmpeq, cmpne, cmpgt, cmpge, cmplt, cmple
    SIMD  \op, IMM6
    .endr
    .irp op, dotup, sdotup, cmpgtu, cmpgeu, cmpltu, cmpleu
    SIMD  \op, UIMM6
    .endr
    TABLE int_pairs
    .irp op, cplxmul.r, cplxmul.i, subrotmj
    INT   cv.\op a3, a1, a2
    .endr
    .irp op, cplxmul.r, cplxmul.i, subrotmj, add, sub
    .irp n, 2, 4, 8
    INT   cv.\op\().div\n a3, a1, a2
    .endr
    .endr

GROUP 5     // FP add, multiply, divide, square root
    .irp op, fadd, fsub, fmul, fdiv
    ROUNDED fp_pairs, float, \op\().s fa3, fa1, fa2
    .endr
    ROUNDED fp_singles, float, fsqrt.s fa3, fa1

GROUP 6     // FP fused multiply-add
    .irp op, fmadd, fmsub, fnmsub, fnmadd
    ROUNDED fp_pairs, float, \op\().s fa3, fa1, fa2, fa3
    .endr

GROUP 7     // FP conversions, comparisons, signs
    .irp kind, w, wu
    ROUNDED fp_singles, int, fcvt.\kind\().s a3, fa1
    ROUNDED int_singles, float, fcvt.s.\kind fa3, a1
    .endr
    FP    int, fclass.s a3, fa1
    TABLE fp_pairs
    .irp op, fsgnj, fsgnjn, fsgnjx, fmin, fmax
    FP    float, \op\().s fa3, fa1, fa2
    .endr
    .irp op, feq, flt, fle
    FP    int, \op\().s a3, fa1, fa2
    .endr

GROUP 8
    ret
