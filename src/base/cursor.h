/* The one way to read outside bytes. A read that would pass the end fails and moves nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/attributes.h"

struct cursor {
    const uint8_t *next;
    size_t left;
};

MUST_CHECK static inline bool cursor_take(struct cursor *c, size_t n, const uint8_t **out)
{
    if (n > c->left) /* not next + n, which could overflow */
        return false;
    *out = c->next;
    if (n)
        c->next += n;
    c->left -= n;
    return true;
}

MUST_CHECK static inline bool cursor_skip(struct cursor *c, size_t n)
{
    const uint8_t *skipped = NULL;
    return cursor_take(c, n, &skipped);
}

/* The next n bytes as a cursor of their own. */
MUST_CHECK static inline bool cursor_split(struct cursor *c, size_t n, struct cursor *out)
{
    *out = (struct cursor){.left = n};
    return cursor_take(c, n, &out->next);
}

MUST_CHECK static inline bool cursor_byte(struct cursor *c, uint8_t *out)
{
    const uint8_t *bytes = NULL;
    if (!cursor_take(c, 1, &bytes))
        return false;
    *out = *bytes;
    return true;
}

/* Text and the NUL that ends it. */
MUST_CHECK static inline bool cursor_text(struct cursor *c, const char **out)
{
    *out = (const char *)c->next;
    return c->left && cursor_skip(c, strnlen(*out, c->left) + 1);
}

/* Skips `word`, without its NUL, if that comes next. */
static inline bool cursor_match(struct cursor *c, const char *word)
{
    size_t size = strlen(word);
    return c->left >= size && memcmp(c->next, word, size) == 0 && cursor_skip(c, size);
}

/* An unsigned integer of up to 8 bytes, little-endian and big-endian. */
MUST_CHECK static inline bool cursor_le(struct cursor *c, size_t width, uint64_t *out)
{
    const uint8_t *bytes = NULL;
    if (!cursor_take(c, width, &bytes))
        return false;
    uint64_t number = 0;
    for (size_t i = width; i > 0; i--)
        number = number << 8 | bytes[i - 1];
    *out = number;
    return true;
}

MUST_CHECK static inline bool cursor_be(struct cursor *c, size_t width, uint64_t *out)
{
    const uint8_t *bytes = NULL;
    if (!cursor_take(c, width, &bytes))
        return false;
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | bytes[i];
    *out = number;
    return true;
}
