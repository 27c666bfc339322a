/* MessagePack, as the model's stored forms use it. Each form is an array whose fields are known
 * by their places; a later format may only add fields at the end. No form holds a map,
 * an extension or a 32-bit float. */
#pragma once

#include <msgpack.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "model/schema.h"

static inline int pack_write(void *buffer, const char *bytes, size_t size)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

static inline msgpack_packer pack_into(struct buffer *out)
{
    return (msgpack_packer){.data = out, .callback = pack_write};
}

/* NULL is nil. */
void pack_text(msgpack_packer *packer, const char *text);
void pack_span(msgpack_packer *packer, struct span span);
void pack_schema(msgpack_packer *packer, const struct schema *schema);

/* An array of nil, false (absent), an integer, a float, bin, or [integer] for a date that does not
 * exist. */
void pack_row(struct buffer *out, const struct value *row, size_t count);

/* Reads an array's fields in turn. A field that is missing or of the wrong kind reads as zero and
 * clears *ok, which nested arrays share, so a caller tests it once at the end. */
struct fields {
    const msgpack_object *next;
    size_t left;
    bool *ok;
};

/* The array at the cursor. Its fields borrow from the cursor's bytes and from the zone. */
struct fields fields_open(struct cursor *in, msgpack_zone *zone, bool *ok);

struct fields fields_array(struct fields *fields);
const msgpack_object *fields_any(struct fields *fields);
uint64_t fields_unsigned(struct fields *fields, uint64_t max);
int64_t fields_signed(struct fields *fields);

/* nil gives NULL. */
struct span fields_span(struct fields *fields);
const char *fields_optional_text(struct fields *fields, struct arena *arena);
struct schema *fields_schema(struct fields *fields); /* the caller releases it */

/* All that is left of the array, as pack_row wrote it. */
const struct value *fields_row(struct fields row, struct arena *arena);

/* Never NULL. */
const char *fields_text(struct fields *fields, struct arena *arena);

/* The same straight from the bytes, with no tree, for forms that come by the million.
 * An array is its count, which is at most the bytes that are left, and then its members. */
size_t unpack_count(struct cursor *in, bool *ok);
uint64_t unpack_unsigned(struct cursor *in, uint64_t max, bool *ok);
int64_t unpack_signed(struct cursor *in, bool *ok);
struct span unpack_span(struct cursor *in, bool *ok);
const struct value *unpack_values(struct cursor *in, size_t count, struct arena *arena, bool *ok);
