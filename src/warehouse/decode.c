/* An image is what record_send gives: a count, then for each value its type's OID and its field. */
#include "warehouse/decode.h"

#include <errno.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "model/calendar.h"
#include "model/oid.h"
#include "warehouse/encode.h"
#include "warehouse/types.h"

enum {
    OID_FLOAT4_ARRAY = 1021,
    VECTOR_HEADER_BYTES = 20,
};

#define DIGITS "0123456789"
#define NUL_SYMBOL "\xe2\x90\x80"

static const struct value ABSENT = {.kind = VALUE_ABSENT};

static bool travels_as_text(enum type type)
{
    return type == TYPE_DECIMAL || type == TYPE_UINT64;
}

static uint32_t oid_of(enum type type)
{
    if (travels_as_text(type))
        return OID_TEXT;
    if (type == TYPE_BIT)
        return OID_BIT;
    return type == TYPE_VECTOR ? OID_FLOAT4_ARRAY : types_element_oid(type);
}

/* No column is of type oid, so such a value is absent. */
void decode_image_sql(struct buffer *sql, const struct layout *layout,
                      const char *const *expressions)
{
    buffer_add_text(sql, "record_send(ROW(");
    for (size_t i = 0; i < layout->column_count; i++) {
        buffer_add_text(sql, i ? ", " : "");
        if (!expressions[i])
            buffer_add_text(sql, "NULL::oid");
        else if (travels_as_text(layout->columns[i].source->type))
            buffer_printf(sql, "(%s)::text", expressions[i]);
        else
            types_add_encoded(sql, layout->columns[i].source, expressions[i]);
    }
    buffer_add_text(sql, "))");
}

static bool read_signed(struct cursor *in, size_t width, int64_t *out)
{
    uint64_t bits = 0;
    if (!cursor_be(in, width, &bits))
        return false;
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    *out = (int64_t)((bits ^ sign) - sign);
    return true;
}

static struct value from_integer(struct cursor in, size_t width)
{
    int64_t integer = 0;
    return read_signed(&in, width, &integer) ? value_int(integer) : ABSENT;
}

static struct value from_real(struct cursor in, enum type type)
{
    uint64_t bits = 0;
    if (!cursor_be(&in, type == TYPE_FLOAT ? 4 : 8, &bits))
        return ABSENT;
    float narrow = 0;
    double wide = 0;
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return value_real(type == TYPE_FLOAT ? narrow : wide);
}

static struct value from_number(struct cursor in, const struct column *column, struct arena *arena)
{
    if (column->verbatim)
        return value_bytes(in.next, in.left);
    const char *text = arena_copy(arena, in.next, in.left);
    const char *digits = text + (column->type == TYPE_DECIMAL && *text == '-');
    const char *end = digits + strspn(digits, DIGITS);
    if (end == digits)
        return ABSENT;
    if (column->type == TYPE_UINT64) {
        errno = 0;
        uint64_t number = strtoull(text, NULL, 10);
        return *end || errno ? ABSENT : value_int((int64_t)number);
    }
    size_t scale = *end == '.' ? strspn(++end, DIGITS) : 0;
    return end[scale] || scale != column->scale ? ABSENT : value_bytes(text, in.left);
}

static struct value from_bits(struct cursor in)
{
    uint64_t count = 0;
    uint64_t bits = 0;
    if (!cursor_be(&in, 4, &count) || count > 64 || !cursor_be(&in, (count + 7) / 8, &bits))
        return ABSENT;
    return value_int((int64_t)(bits >> (8 - count % 8) % 8));
}

static struct value from_text(struct cursor in, bool had_nuls, struct span nul, struct arena *arena)
{
    const size_t symbol_size = sizeof NUL_SYMBOL - 1;
    if (!had_nuls || !memmem(in.next, in.left, NUL_SYMBOL, symbol_size))
        return value_bytes(in.next, in.left);
    struct buffer text = {0};
    for (const uint8_t *symbol; (symbol = memmem(in.next, in.left, NUL_SYMBOL, symbol_size));) {
        size_t before = (size_t)(symbol - in.next);
        buffer_add(&text, in.next, before);
        buffer_add(&text, nul.bytes, nul.size);
        in = (struct cursor){symbol + symbol_size, in.left - before - symbol_size};
    }
    buffer_add(&text, in.next, in.left);
    struct value value = value_bytes(arena_copy(arena, text.bytes, text.size), text.size);
    buffer_free(&text);
    return value;
}

/* Unless it is verbatim, -infinity stands for the all-zero date in a key. */
static struct value from_moment(struct cursor in, const struct column *column)
{
    bool is_date = column->type == TYPE_DATE;
    int64_t since_2000 = 0;
    if (!read_signed(&in, is_date ? 4 : 8, &since_2000))
        return ABSENT;
    if (since_2000 == (is_date ? INT32_MIN : INT64_MIN))
        return column->verbatim ? value_int(VALUE_MINUS_INFINITY)
                                : (struct value){.kind = VALUE_BAD_DATE};
    if (since_2000 == (is_date ? INT32_MAX : INT64_MAX))
        return column->verbatim ? value_int(VALUE_INFINITY) : ABSENT;
    int64_t since_1970 = 0;
    bool wraps = __builtin_add_overflow(since_2000, is_date ? CALENDAR_2000_DAYS : CALENDAR_2000_US,
                                        &since_1970);
    return wraps && !column->verbatim ? ABSENT : value_int(since_1970);
}

static struct value from_interval(struct cursor in)
{
    int64_t microseconds = 0;
    uint64_t days_and_months = 0;
    return read_signed(&in, 8, &microseconds) && cursor_be(&in, 8, &days_and_months) &&
                   !days_and_months
               ? value_int(microseconds)
               : ABSENT;
}

static struct value from_vector(struct cursor in, struct arena *arena)
{
    struct cursor header;
    uint64_t dimensions = 0;
    if (!cursor_split(&in, VECTOR_HEADER_BYTES, &header) || !cursor_be(&header, 4, &dimensions) ||
        dimensions != 1)
        return ABSENT;
    uint8_t *floats = arena_alloc(arena, in.left / 2 + 1);
    size_t size = 0;
    for (uint64_t length = 0, bits = 0; in.left; size += 4) {
        if (!cursor_be(&in, 4, &length) || length != 4 || !cursor_be(&in, 4, &bits))
            return ABSENT;
        memcpy(floats + size, &(uint32_t){htole32((uint32_t)bits)}, 4);
    }
    return value_bytes(floats, size);
}

static struct value from_contents(const struct column *column, struct cursor in, bool had_nuls,
                                  struct arena *arena)
{
    switch (column->type) {
    case TYPE_BOOLEAN:
        return from_integer(in, 1);
    case TYPE_INT16:
        return from_integer(in, 2);
    case TYPE_INT32:
        return from_integer(in, 4);
    case TYPE_INT64:
        return from_integer(in, 8);
    case TYPE_UINT64:
    case TYPE_DECIMAL:
        return from_number(in, column, arena);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return from_real(in, column->type);
    case TYPE_BIT:
        return from_bits(in);
    case TYPE_TEXT:
        return from_text(in, had_nuls, (struct span){(const uint8_t *)"", 1}, arena);
    case TYPE_JSON: /* after a version byte */
        return cursor_skip(&in, 1)
                   ? from_text(in, had_nuls, (struct span){(const uint8_t *)"\\u0000", 6}, arena)
                   : ABSENT;
    case TYPE_BYTES:
    case TYPE_GEOMETRY:
    case TYPE_NATIVE:
        return value_bytes(in.next, in.left);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return from_moment(in, column);
    case TYPE_TIME:
        return from_interval(in);
    case TYPE_VECTOR:
        return from_vector(in, arena);
    case TYPE_COUNT:
        break;
    }
    return ABSENT;
}

/* A date that cannot be NULL at the source was one that does not exist. */
static struct value from_null(const struct layout_column *column)
{
    enum type type = column->source->type;
    if (column->in_key)
        return ABSENT;
    bool undated = !column->source->nullable && !column->source->verbatim && type_has_date(type);
    return (struct value){.kind = undated ? VALUE_BAD_DATE : VALUE_NULL};
}

const struct value *decode_image(const struct layout *layout, struct span image, bool had_nuls,
                                 struct arena *arena)
{
    struct cursor in = {image.bytes, image.size};
    uint64_t count = 0;
    if (!cursor_be(&in, 4, &count) || count != layout->column_count)
        return NULL;
    struct value *row = arena_new(arena, layout->column_count, sizeof *row);
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct layout_column *column = &layout->columns[i];
        uint64_t oid = 0;
        uint64_t length = 0;
        struct cursor contents = {0};
        if (!cursor_be(&in, 4, &oid) || !cursor_be(&in, 4, &length) ||
            (length != ENCODE_NULL && !cursor_split(&in, length, &contents)))
            return NULL;
        if (oid != oid_of(column->source->type))
            row[i] = ABSENT;
        else if (length == ENCODE_NULL)
            row[i] = from_null(column);
        else
            row[i] = from_contents(column->source, contents, had_nuls, arena);
        if (column->in_key && row[i].kind == VALUE_ABSENT)
            return NULL;
    }
    return row;
}
