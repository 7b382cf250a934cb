/* The vector types and built-in functions that PULP's GCC has and clang lacks. Include pmsis.h. */
#pragma once

typedef short v2s __attribute__((vector_size(4)));
typedef unsigned short v2u __attribute__((vector_size(4)));
typedef signed char v4s __attribute__((vector_size(4)));
typedef unsigned char v4u __attribute__((vector_size(4)));

/* __builtin_shuffle(first, [second,] mask). The commas of a braced mask split a macro's arguments, so functions,
   not the preprocessor, tell the two forms apart. */
#define __PI_SHUFFLE(Vector, Mask, lanes)                                                                 \
  __PI_INLINE __attribute__((overloadable)) Vector __pi_shuffle(Vector first, Vector second, Mask mask) { \
    Vector result = first;                                                                                \
    for (int lane = 0; lane < lanes; ++lane)                                                              \
      result[lane] = (mask[lane] & lanes ? second : first)[mask[lane] & (lanes - 1)];                     \
    return result;                                                                                        \
  }                                                                                                       \
  __PI_INLINE __attribute__((overloadable)) Vector __pi_shuffle(Vector first, Mask mask) {                \
    return __pi_shuffle(first, first, mask);                                                              \
  }

typedef _Float16 __pi_halves __attribute__((vector_size(4)));
typedef __bf16 __pi_bfloats __attribute__((vector_size(4)));
__PI_SHUFFLE(__pi_halves, v2s, 2)
__PI_SHUFFLE(__pi_bfloats, v2s, 2)
__PI_SHUFFLE(v2s, v2s, 2)
__PI_SHUFFLE(v2u, v2s, 2)
__PI_SHUFFLE(v4s, v4s, 4)
__PI_SHUFFLE(v4u, v4s, 4)
#define __builtin_shuffle __pi_shuffle

#define __builtin_pulp_dotsp2(a, b) __builtin_pulp_sdotsp2(a, b, 0)
#define __builtin_pulp_dotsp4(a, b) __builtin_pulp_sdotsp4(a, b, 0)

#define __PI_DOT(name, instruction, Left, Right)                               \
  __PI_INLINE int __builtin_pulp_##name(Left a, Right b, int sum) {            \
    __asm__(instruction " %0, %1, %2" : "+r"(sum) : "r"((int)a), "r"((int)b)); \
    return sum;                                                                \
  }

#ifdef __riscv_xcvsimd
__PI_DOT(sdotsp2, "cv.sdotsp.h", v2s, v2s)
__PI_DOT(sdotsp4, "cv.sdotsp.b", v4s, v4s)
__PI_DOT(sdotusp4, "cv.sdotusp.b", v4u, v4s)
__PI_DOT(sdotup4, "cv.sdotup.b", v4u, v4u)
#endif
