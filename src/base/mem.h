/* Heap allocation that aborts on failure, which is safe because a crash loses nothing.
 * Release every result with free(). */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/attributes.h"

#define RETURNS_NONNULL __attribute__((returns_nonnull))

/* Passes on what a library's allocating call returned, or aborts if that is NULL. */
RETURNS_NONNULL void *mem_check(void *pointer);

/* Zeroed. */
RETURNS_NONNULL void *mem_new(size_t count, size_t size);
RETURNS_NONNULL void *mem_resize(void *pointer, size_t count, size_t size);

/* NULL gives NULL. */
char *mem_strdup(const char *text);

/* Frees *slot and stores a copy of text, which may be NULL or *slot itself. */
void mem_replace(char **slot, const char *text);

RETURNS_NONNULL char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2);
RETURNS_NONNULL char *mem_vprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
