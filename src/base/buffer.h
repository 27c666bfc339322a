/* A growing run of bytes, also used to build text. A zeroed struct is an empty buffer.
 * Growth moves `bytes`. Set `size` lower to truncate. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/attributes.h"

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

/* Bytes that someone else owns. */
struct span {
    const uint8_t *bytes;
    size_t size;
};

void buffer_reserve(struct buffer *buffer, size_t extra);

/* Adds `size` unset bytes and returns them. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    if (size >= buffer->capacity - buffer->size)
        buffer_reserve(buffer, size);
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
    *buffer_extend(buffer, 1) = byte;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* The low `width` bytes of `number`, at most 8, little-endian and big-endian. */
static inline void buffer_add_le(struct buffer *buffer, uint64_t number, size_t width)
{
    uint64_t stored = htole64(number);
    buffer_add(buffer, &stored, width);
}

static inline void buffer_add_be(struct buffer *buffer, uint64_t number, size_t width)
{
    uint64_t stored = htobe64(number);
    buffer_add(buffer, (const uint8_t *)&stored + sizeof stored - width, width);
}

/* An empty span's bytes may be NULL, which memcmp must not get. */
static inline bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer->bytes, buffer->size};
}

void buffer_add_decimal(struct buffer *buffer, uint64_t number);
/* With zeros before it, up to `width` digits. */
void buffer_add_padded(struct buffer *buffer, uint64_t number, size_t width);
void buffer_add_hex(struct buffer *buffer, const void *bytes, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* `text` between two `mark`s, with each `mark` inside it doubled: an SQL identifier. */
void buffer_add_quoted(struct buffer *buffer, const char *text, char mark);

/* The contents with a NUL after them; valid until the next change. */
const char *buffer_text(struct buffer *buffer);

/* The same, for the caller to free. Leaves the buffer empty. */
char *buffer_take_text(struct buffer *buffer);

/* Empties the buffer, and gives its memory back if that has grown past `keep_bytes`. */
void buffer_clear(struct buffer *buffer, size_t keep_bytes);
void buffer_free(struct buffer *buffer);
