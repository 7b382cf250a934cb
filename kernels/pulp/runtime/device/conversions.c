/* The conversions between float formats that the compiler calls. With these, printing a float needs no libgcc, whose
   RISC-V build also lacks the 16-bit formats. */
#include <stdint.h>

#define AS __builtin_bit_cast

/* The bits of the double equal to a narrower float. */
static uint64_t widen(uint32_t code, int exponent_bits, int fraction_bits) {
  const int top = (1 << exponent_bits) - 1;
  const uint64_t sign = (uint64_t)(code >> (exponent_bits + fraction_bits)) << 63;
  int exponent = code >> fraction_bits & top;
  uint32_t fraction = code << (32 - fraction_bits);
  if (exponent == top) return sign | 0x7FFULL << 52 | (uint64_t)fraction << 20;
  if (exponent == 0) {
    if (fraction == 0) return sign;
    for (; fraction >> 31 == 0; fraction <<= 1) --exponent;
    fraction <<= 1;
  }
  return sign | (uint64_t)(exponent - top / 2 + 1023) << 52 | (uint64_t)fraction << 20;
}

/* The bits of a double rounded to a narrower float, to nearest even. */
static uint32_t narrow(uint64_t code, int exponent_bits, int fraction_bits) {
  const int top = (1 << exponent_bits) - 1;
  const uint32_t sign = (uint32_t)(code >> 63) << (exponent_bits + fraction_bits);
  const uint32_t infinity = (uint32_t)top << fraction_bits;
  if (code << 1 > 0x7FFULL << 53) return infinity | 1U << (fraction_bits - 1);
  const int exponent = (int)(code >> 52 & 0x7FF) - 1023 + top / 2;
  if (exponent >= top) return sign | infinity;
  const int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 53) return sign;
  const uint64_t significand = (code & ((1ULL << 52) - 1)) | 1ULL << 52;
  const uint32_t rounded = (significand + (1ULL << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
  /* The leading one, and any carry out of the rounding, add to the exponent. */
  return sign | (rounded + (exponent < 1 ? 0 : (uint32_t)(exponent - 1) << fraction_bits));
}

/* A 16-bit float is passed as a float with its bits in the low half and ones above. Using its own type here would make
   the compiler call these very functions. */
typedef float Boxed;

static Boxed box(uint32_t code) { return AS(Boxed, 0xFFFF0000 | code); }

double __extendsfdf2(float value) { return AS(double, widen(AS(uint32_t, value), 8, 23)); }
float __truncdfsf2(double value) { return AS(float, narrow(AS(uint64_t, value), 8, 23)); }
Boxed __truncdfhf2(double value) { return box(narrow(AS(uint64_t, value), 5, 10)); }
Boxed __truncdfbf2(double value) { return box(narrow(AS(uint64_t, value), 8, 7)); }
float __extendhfsf2(Boxed value) { return AS(float, narrow(widen(AS(uint32_t, value) & 0xFFFF, 5, 10), 8, 23)); }
Boxed __truncsfhf2(float value) { return __truncdfhf2(__extendsfdf2(value)); }

/* This one follows every bfloat16 operation, so it is kept short. */
Boxed __truncsfbf2(float value) {
  const uint32_t code = AS(uint32_t, value);
  return box(code << 1 > 0xFFU << 24 ? 0x7FC0 : (code + 0x7FFF + (code >> 16 & 1)) >> 16);
}
