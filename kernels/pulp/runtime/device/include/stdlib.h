/* What the runtime supplies, and the rest of the C library if that is installed. */
#pragma once

#if __has_include_next(<stdlib.h>)
#include_next <stdlib.h>
#else
#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

_Noreturn void exit(int status);
_Noreturn void abort(void);
void* malloc(size_t bytes);
void* calloc(size_t count, size_t bytes);
void* realloc(void* block, size_t bytes);
void free(void* block);
int abs(int value);
#endif
