// Every CORE-V ALU, multiply, SIMD, bit-manipulation, immediate-branch, load and store form, and
// the RV32IMF arithmetic in every rounding mode, over edge-case operands. See isa_forms.h.
// cflags: -march=rv32imfc_xcvalu_xcvbi_xcvbitmanip_xcvmac_xcvmem_xcvsimd
#define SEED       5
#define INT_EDGES  0, 1, 0xffffffff, 0x80000000, 0x7fffffff, 0x80008000, \
                   0x7fff7fff, 0x80808080, 0x7f7f7f7f, 0x0000ffff, 0x00ff017f, 31
#define INT_MORE   15, 0xfffffff0, 0xffffffe0, 0x001f003f, 0xe01f3f00, 0x01000001, \
                   0x01000003, 0xfeffffff, 0x00008000, 0x7fffffc0, 0xffffff80, 0x7ff
#define FP_EDGES   0, 0x80000000, 0x3f800000, 0xbf800001, 0x3f7fffff, 0x00000001, \
                   0x807fffff, 0x00800000, 0x7f7fffff, 0x7f800000, 0xff800000, 0x7fc00000, \
                   0xff800001, 0x33800000, 0x40400000
#define FP_MORE    0x3f000000, 0xbf000000, 0x3fc00000, 0x40200000, 0xc0200000, 0x4effffff, \
                   0x4f000000, 0xcf000000, 0xcf000001, 0x4f7fffff, 0x4f800000, 0xbf800000, \
                   0x40800000, 0x007fffff
#define FP_TRIPLES 0x3f800001, 0x3f800001, 0xbf800002, 0x40400000, 0x40400000, 0xc1100000, \
                   0x7f800000, 0, 0x7fc00000, 0x7f7fffff, 0x40000000, 0xff7fffff, \
                   0x00000001, 0xb3800000, 0x00800000, 0x7f800000, 0x3f800000, 0xff800000
#define IMM12      -2048, -1, 2047
#define IMM6       -32, -1, 31
#define UIMM6      0, 31, 63
#define IMM5       -16, -1, 0, 15
#define UIMM5      0, 1, 15, 31
#define UIMM4      15
#define UIMM3      0, 1, 7
#include "isa_forms.h"
