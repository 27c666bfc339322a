/* Linked in place of src/base/arena.c. Each item is an allocation of its own, so that ASan sees a
 * read past its end, or after a reset. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/mem.h"

struct arena_block {
    struct arena_block *next;
    uint8_t bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = mem_check(malloc(sizeof *block + size));
    block->next = arena->blocks;
    *arena = (struct arena){block, arena->size + size};
    return block->bytes;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / 2 / size)
        abort();
    return memset(arena_alloc(arena, count * size), 0, count * size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_new(arena, size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}

void arena_reset(struct arena *arena)
{
    arena_free(arena);
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next = NULL; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
