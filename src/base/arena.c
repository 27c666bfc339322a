#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

/* Shows ASan where each item ends. gcc defines this, and for clang ./dev does. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define GUARD_BYTES 8
#else
#define GUARD_BYTES 0
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* Blocks grow with the arena, so thousands of small arenas stay small. */
enum {
    BLOCK_MIN_BYTES = 1024,
    BLOCK_MAX_BYTES = 64 * 1024,
};

struct arena_block {
    struct arena_block *next;
    size_t capacity;
    size_t used;
    uint8_t bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t size)
{
    size_t capacity = arena->size < BLOCK_MIN_BYTES ? BLOCK_MIN_BYTES : arena->size;
    if (capacity > BLOCK_MAX_BYTES)
        capacity = BLOCK_MAX_BYTES;
    /* A large item gets its own block behind the current one, whose room stays in use. */
    struct arena_block **link = &arena->blocks;
    if (size > BLOCK_MAX_BYTES / 4 && *link)
        link = &(*link)->next;
    if (size > capacity || link != &arena->blocks)
        capacity = size;
    struct arena_block *block = mem_resize(NULL, 1, sizeof *block + capacity);
    *block = (struct arena_block){.next = *link, .capacity = capacity};
    ASAN_POISON_MEMORY_REGION(block->bytes, capacity);
    *link = block;
    arena->size += capacity;
    return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        mem_check(NULL);
    size_t room = (size + GUARD_BYTES + 7) & ~(size_t)7;
    struct arena_block *block = arena->blocks;
    if (!block || room > block->capacity - block->used)
        block = add_block(arena, room);
    uint8_t *item = block->bytes + block->used;
    block->used += room;
    ASAN_UNPOISON_MEMORY_REGION(item, size);
    return item;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total))
        mem_check(NULL);
    return memset(arena_alloc(arena, total), 0, total);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    uint8_t *copy = arena_alloc(arena, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = 0;
    return copy;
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

char *arena_take_text(struct arena *arena, struct buffer *buffer)
{
    char *text = arena_strdup(arena, buffer_text(buffer));
    buffer_free(buffer);
    return text;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (!kept || kept->capacity > BLOCK_MAX_BYTES) {
        arena_free(arena);
        return;
    }
    arena->blocks = kept->next;
    arena_free(arena);
    kept->next = NULL;
    ASAN_POISON_MEMORY_REGION(kept->bytes, kept->used);
    kept->used = 0;
    *arena = (struct arena){.blocks = kept, .size = kept->capacity};
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->size = 0;
}
