/* Captured bytes, for the tests of decoders. */
#pragma once

#include <stdlib.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/mem.h"

/* A copy of exactly that size, so that the sanitizer sees any read past it. The caller frees it. */
static inline uint8_t *exact_copy(const uint8_t *bytes, size_t size)
{
    return memcpy(mem_new(size, 1), bytes, size);
}

static inline struct span from_hex(struct arena *arena, const char *hex)
{
    size_t size = strlen(hex) / 2;
    uint8_t *bytes = arena_alloc(arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    return (struct span){bytes, size};
}
