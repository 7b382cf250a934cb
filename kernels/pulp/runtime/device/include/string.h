/* What the runtime supplies, and the rest of the C library if that is installed. */
#pragma once

#if __has_include_next(<string.h>)
#include_next <string.h>
#else
#include <stddef.h>

void* memcpy(void* to, const void* from, size_t bytes);
void* memmove(void* to, const void* from, size_t bytes);
void* memset(void* to, int value, size_t bytes);
int memcmp(const void* left, const void* right, size_t bytes);
#endif
