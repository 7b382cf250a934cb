/* Copying and filling. Weak, so that a program may bring its own. */
#include <stddef.h>
#include <stdint.h>

typedef uint32_t __attribute__((may_alias)) word;

__attribute__((weak)) void* memcpy(void* to, const void* from, size_t bytes) {
  char* out = to;
  const char* in = from;
  const char* const end = out + bytes;
  if (((uintptr_t)out | (uintptr_t)in) % 4 == 0)
    for (; end - out >= 8; out += 8, in += 8) {
      const word first = ((const word*)in)[0], second = ((const word*)in)[1];
      ((word*)out)[0] = first;
      ((word*)out)[1] = second;
    }
  while (out != end) *out++ = *in++;
  return to;
}

__attribute__((weak)) void* memmove(void* to, const void* from, size_t bytes) {
  char* out = to;
  const char* in = from;
  if (out <= in)
    for (size_t i = 0; i < bytes; ++i) out[i] = in[i];
  else
    while (bytes-- > 0) out[bytes] = in[bytes];
  return to;
}

__attribute__((weak)) void* memset(void* to, int value, size_t bytes) {
  char* out = to;
  const char* const end = out + bytes;
  while (out != end && (uintptr_t)out % 4 != 0) *out++ = (char)value;
  for (const word pattern = (uint8_t)value * 0x01010101U; end - out >= 4; out += 4) *(word*)out = pattern;
  while (out != end) *out++ = (char)value;
  return to;
}

__attribute__((weak)) int memcmp(const void* left, const void* right, size_t bytes) {
  const unsigned char *first = left, *second = right;
  for (size_t i = 0; i < bytes; ++i)
    if (first[i] != second[i]) return first[i] - second[i];
  return 0;
}
