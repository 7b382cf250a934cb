// Every inner loop of loops.h, with CORE-V's hardware loops and post-increment accesses. Three symbols pick the variant:
//   FORMAT   0 fp32, 1 bf16, 2 fp16, 3 int8
//   WIDENED  1 if 16-bit floats are summed in fp32
//   ZFINX    1 if floats live in the integer registers
// The host's cost model counts these instructions.
  .option push
  .option norvc
  .option norelax
  .text
  .balign 4
#include "instructions.inc"
#include "blocks.inc"
#include "elements.inc"
  .option pop
