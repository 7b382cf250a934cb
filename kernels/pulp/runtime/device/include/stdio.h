/* Formatted output, done by the simulator. There are no files: every stream is the console. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

typedef struct console FILE;
#define stdout ((FILE*)1)
#define stderr ((FILE*)2)
#define EOF (-1)

int printf(const char* format, ...);
int fprintf(FILE* stream, const char* format, ...);
int sprintf(char* text, const char* format, ...);
int snprintf(char* text, size_t size, const char* format, ...);
int vprintf(const char* format, va_list arguments);
int vsnprintf(char* text, size_t size, const char* format, va_list arguments);
int puts(const char* text);
int fputs(const char* text, FILE* stream);
int putchar(int letter);
int fflush(FILE* stream);
