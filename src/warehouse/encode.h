/* Values in PostgreSQL's binary form, as fields: a 32-bit length (-1 for NULL), then the bytes.
 * COPY's rows and arrays' elements are both made of such fields. A TYPE_NATIVE value is a text, for
 * the statement to cast. Pure. */
#pragma once

#include <endian.h>

#include "warehouse/layout.h"

enum {
    ENCODE_MAX_ROW_BYTES = 1000 * 1024 * 1024, /* PostgreSQL takes no message over 1 GiB */
};

#define ENCODE_NULL UINT32_MAX
#define ENCODE_ABSENT (UINT32_MAX - 1) /* never sent */

/* What PostgreSQL cannot hold. */
struct replacements {
    uint64_t nuls;
    uint64_t dates;
};

/* Adds a field for each column, and counts what it replaces. ERROR_STALE if a value is absent or
 * not of its column's type; ERROR_TABLE if the row can never be stored. */
MUST_CHECK bool encode_row(const struct layout *layout, const struct value *row,
                           struct replacements *replaced, struct buffer *out, struct error *err);

/* The same, but an absent value outside the key gets the length ENCODE_ABSENT. */
MUST_CHECK bool encode_patch(const struct layout *layout, const struct value *row,
                             struct replacements *replaced, struct buffer *out, struct error *err);

/* Adds the fields of `patch`, with those of `base` for its absent ones. Neither may be in `out`. */
void encode_overlay(struct span base, struct span patch, struct buffer *out);

static inline uint32_t encode_read_be32(const uint8_t *bytes)
{
    uint32_t big_endian = 0;
    memcpy(&big_endian, bytes, sizeof big_endian);
    return be32toh(big_endian);
}

/* Of a field that was made here. The size includes the length word. */
static inline size_t encode_field_size(const uint8_t *field)
{
    uint32_t length = encode_read_be32(field);
    return length >= ENCODE_ABSENT ? 4 : 4 + (size_t)length;
}

static inline bool encode_field_is_absent(const uint8_t *field)
{
    return encode_read_be32(field) == ENCODE_ABSENT;
}

/* Adds a field for each key column, in the key's order. Keys that clause_match holds equal get the
 * same bytes. */
MUST_CHECK bool encode_key(const struct layout *layout, const struct value *row, struct buffer *out,
                           struct error *err);

/* Adds one field, which may be NULL even in a key column. */
MUST_CHECK bool encode_value(const struct layout_column *column, const struct value *value,
                             struct buffer *out, struct error *err);

/* The two failures of encode_row. */
bool encode_refuse(const struct column *column, const struct value *value, struct error *err);
MUST_CHECK bool encode_check_size(size_t row_bytes, struct error *err);

/* The fields of _cdc_op and _cdc_version. */
void encode_op(char op, struct buffer *out);
void encode_version(int64_t version, struct buffer *out);
