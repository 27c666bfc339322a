/* Memory for one unit of work, released all at once. A zeroed struct is an empty arena.
 * Not thread-safe. Its owner bounds it by watching `size`. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

struct arena {
    struct arena_block *blocks;
    size_t size; /* bytes held */
};

/* Aligned to 8 bytes. arena_new zeroes; arena_alloc does not. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_new(struct arena *arena, size_t count, size_t size);

/* A copy with a NUL after it. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);

/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* A copy of the buffer's text. Frees the buffer. */
char *arena_take_text(struct arena *arena, struct buffer *buffer);

/* Forgets everything, and keeps one ordinary block for the next unit of work. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
