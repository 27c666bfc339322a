#include "warehouse/encode.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "model/calendar.h"
#include "warehouse/numeric.h"
#include "warehouse/types.h"

enum {
    JSONB_VERSION = 1,
};

static void patch_be32(struct buffer *out, size_t at, size_t number)
{
    uint32_t big_endian = htobe32((uint32_t)number);
    memcpy(out->bytes + at, &big_endian, sizeof big_endian);
}

static void add_text(struct span text, uint64_t *nuls, struct buffer *out)
{
    const uint8_t *nul = NULL;
    while (text.size && (nul = memchr(text.bytes, 0, text.size))) {
        size_t before = (size_t)(nul - text.bytes);
        buffer_add(out, text.bytes, before);
        buffer_add_text(out, "\xe2\x90\x80"); /* U+2400 */
        ++*nuls;
        text = (struct span){nul + 1, text.size - before - 1};
    }
    buffer_add(out, text.bytes, text.size);
}

static void add_json(struct span text, uint64_t *nuls, struct buffer *out)
{
    buffer_add_byte(out, JSONB_VERSION);
    size_t at = out->size;
    add_text(text, nuls, out);
    /* Stepping over each escape tells \u0000 from an escaped backslash and "u0000". */
    uint8_t *escape = NULL;
    while (at < out->size && (escape = memchr(out->bytes + at, '\\', out->size - at))) {
        at = (size_t)(escape - out->bytes) + 2;
        if (at + 4 <= out->size && memcmp(escape, "\\u0000", 6) == 0) {
            escape[2] = '2';
            escape[3] = '4';
            ++*nuls;
        }
    }
}

/* Dimensions, has-NULLs, element type, length, lower bound; then the elements as fields. */
static bool add_vector(struct span floats, struct buffer *out)
{
    buffer_add_be(out, 1, 4);
    buffer_add_be(out, 0, 4);
    buffer_add_be(out, OID_FLOAT4, 4);
    buffer_add_be(out, floats.size / 4, 4);
    buffer_add_be(out, 1, 4);
    for (size_t at = 0; at + 4 <= floats.size; at += 4) {
        uint32_t bits = 0;
        memcpy(&bits, floats.bytes + at, sizeof bits);
        buffer_add_be(out, 4, 4);
        buffer_add_be(out, le32toh(bits), 4);
    }
    return floats.size % 4 == 0;
}

static bool add_from_bytes(enum type type, struct span bytes, uint64_t *nuls, struct buffer *out)
{
    switch (type) {
    case TYPE_DECIMAL:
        return numeric_add(bytes, out);
    case TYPE_VECTOR:
        return add_vector(bytes, out);
    case TYPE_TEXT:
        add_text(bytes, nuls, out);
        return true;
    case TYPE_JSON:
        add_json(bytes, nuls, out);
        return true;
    case TYPE_BYTES:
    case TYPE_GEOMETRY:
    case TYPE_NATIVE:
        buffer_add(out, bytes.bytes, bytes.size);
        return true;
    default:
        return false;
    }
}

/* The count of bits, then the bits from the left of the first byte. */
static bool add_bits(uint64_t bits, uint32_t count, struct buffer *out)
{
    if (count > 64)
        return false;
    uint32_t width = (count + 7) / 8;
    buffer_add_be(out, count, 4);
    buffer_add_be(out, bits << (8 * width - count), width);
    return true;
}

/* The infinities are the least and the greatest number of the width. */
static bool add_moment(enum type type, int64_t since_1970, struct buffer *out)
{
    uint64_t bits = (uint64_t)since_1970;
    bool infinite = since_1970 == VALUE_INFINITY || since_1970 == VALUE_MINUS_INFINITY;
    if (type == TYPE_DATE)
        buffer_add_be(out, infinite ? bits >> 32 : bits - CALENDAR_2000_DAYS, 4);
    else
        buffer_add_be(out, infinite ? bits : bits - (uint64_t)CALENDAR_2000_US, 8);
    return type_has_date(type);
}

static bool add_from_int(const struct column *column, int64_t integer, struct buffer *out)
{
    uint64_t bits = (uint64_t)integer;
    char digits[24];
    switch (column->type) {
    case TYPE_BOOLEAN:
        buffer_add_byte(out, (uint8_t)bits);
        return bits <= 1;
    case TYPE_INT16:
        buffer_add_be(out, bits, 2);
        return integer >= INT16_MIN && integer <= INT16_MAX;
    case TYPE_INT32:
        buffer_add_be(out, bits, 4);
        return integer >= INT32_MIN && integer <= INT32_MAX;
    case TYPE_INT64:
        buffer_add_be(out, bits, 8);
        return true;
    case TYPE_UINT64:
        return numeric_add((struct span){(const uint8_t *)digits,
                                         (size_t)snprintf(digits, sizeof digits, "%" PRIu64, bits)},
                           out);
    case TYPE_BIT:
        return add_bits(bits, column->precision, out);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return add_moment(column->type, integer, out);
    case TYPE_TIME:
        buffer_add_be(out, bits, 8);
        buffer_add_be(out, 0, 8); /* days and months */
        return true;
    default:
        return false;
    }
}

static bool add_from_real(enum type type, double real, struct buffer *out)
{
    if (type == TYPE_FLOAT) {
        float narrow = (float)real;
        uint32_t bits = 0;
        memcpy(&bits, &narrow, sizeof bits);
        buffer_add_be(out, bits, sizeof bits);
        return true;
    }
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    buffer_add_be(out, bits, sizeof bits);
    return type == TYPE_DOUBLE;
}

static bool add_contents(const struct column *column, const struct value *value, uint64_t *nuls,
                         struct buffer *out)
{
    switch (value->kind) {
    case VALUE_INT:
        return add_from_int(column, value->integer, out);
    case VALUE_REAL:
        return add_from_real(column->type, value->real, out);
    case VALUE_BYTES:
        return add_from_bytes(column->type, value_span(value), nuls, out);
    case VALUE_BAD_DATE:
        return add_moment(column->type, VALUE_MINUS_INFINITY, out);
    default:
        return false;
    }
}

bool encode_refuse(const struct column *column, const struct value *value, struct error *err)
{
    if (value->kind == VALUE_ABSENT)
        return error_set(err, ERROR_STALE, "the log left out column \"%s\" of a changed row",
                         column->name);
    return error_set(err, ERROR_STALE, "a value does not fit the definition of column \"%s\"",
                     column->name);
}

static bool add_field(const struct layout_column *column, const struct value *value,
                      struct replacements *replaced, struct buffer *out, struct error *err)
{
    bool bad_date = value->kind == VALUE_BAD_DATE;
    replaced->dates += bad_date;
    if (bad_date && column->in_key && value->integer != 0) {
        error_set(err, ERROR_TABLE, "key column \"%s\" holds a date that does not exist",
                  column->source->name);
        return error_hint(err, "Correct or delete that row at the source, then run "
                               "`tailrace resnapshot` for the table.");
    }
    size_t start = out->size;
    buffer_add_be(out, ENCODE_NULL, 4);
    if (!column->in_key && (bad_date || value->kind == VALUE_NULL))
        return true;
    if (!add_contents(column->source, value, &replaced->nuls, out))
        return encode_refuse(column->source, value, err);
    patch_be32(out, start, out->size - start - 4);
    return true;
}

static bool add_row(const struct layout *layout, const struct value *row, bool partial,
                    struct replacements *replaced, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    for (size_t i = 0; i < layout->column_count; i++) {
        if (partial && row[i].kind == VALUE_ABSENT && !layout->columns[i].in_key)
            buffer_add_be(out, ENCODE_ABSENT, 4);
        else if (!add_field(&layout->columns[i], &row[i], replaced, out, err))
            return false;
    }
    return encode_check_size(out->size - start, err);
}

bool encode_check_size(size_t row_bytes, struct error *err)
{
    if (row_bytes <= ENCODE_MAX_ROW_BYTES)
        return true;
    error_set(err, ERROR_TABLE, "a row is over 1000 MB, which PostgreSQL cannot take");
    return error_hint(err, "Shorten or delete it at the source, then run `tailrace resnapshot` "
                           "for the table.");
}

bool encode_row(const struct layout *layout, const struct value *row, struct replacements *replaced,
                struct buffer *out, struct error *err)
{
    return add_row(layout, row, false, replaced, out, err);
}

bool encode_patch(const struct layout *layout, const struct value *row,
                  struct replacements *replaced, struct buffer *out, struct error *err)
{
    return add_row(layout, row, true, replaced, out, err);
}

void encode_overlay(struct span base, struct span patch, struct buffer *out)
{
    const uint8_t *under = base.bytes;
    for (const uint8_t *over = patch.bytes; over < patch.bytes + patch.size;
         over += encode_field_size(over), under += encode_field_size(under)) {
        const uint8_t *field = encode_field_is_absent(over) ? under : over;
        buffer_add(out, field, encode_field_size(field));
    }
}

bool encode_key(const struct layout *layout, const struct value *row, struct buffer *out,
                struct error *err)
{
    struct replacements uncounted = {0};
    for (size_t i = 0; i < layout->schema->key_count; i++) {
        size_t at = layout->schema->key[i];
        const struct column *column = layout->columns[at].source;
        struct value value = types_folds(column) ? value_fold(column->type, row[at]) : row[at];
        if (!add_field(&layout->columns[at], &value, &uncounted, out, err))
            return false;
    }
    return true;
}

bool encode_value(const struct layout_column *column, const struct value *value, struct buffer *out,
                  struct error *err)
{
    struct replacements uncounted = {0};
    return add_field(&(struct layout_column){.source = column->source}, value, &uncounted, out,
                     err);
}

void encode_op(char op, struct buffer *out)
{
    buffer_add_be(out, 1, 4);
    buffer_add_byte(out, (uint8_t)op);
}

void encode_version(int64_t version, struct buffer *out)
{
    buffer_add_be(out, 8, 4);
    buffer_add_be(out, (uint64_t)version, 8);
}
