/* The types that PULP's GCC has built in, and so every source sees. */
#pragma once

#ifndef __ASSEMBLER__
typedef _Float16 float16;
/* Clang computes bfloat16 in software. -Dfloat16alt=_Float16 gives half-precision instructions in its place. */
#ifndef float16alt
typedef __bf16 float16alt;
#endif
#endif
