/* The values that Debezium encodes otherwise than tailrace's own formats do. */
#include "base/cursor.h"
#include "format/debezium.h"
#include "format/debezium_values.h"
#include "format/native.h"
#include "model/native.h"

#define UNAVAILABLE "__debezium_unavailable_value"

enum {
    EWKB_HAS_SRID = 0x20000000,
};

static void reverse(struct buffer *bytes)
{
    for (size_t i = 0; i < bytes->size / 2; i++) {
        uint8_t byte = bytes->bytes[i];
        bytes->bytes[i] = bytes->bytes[bytes->size - 1 - i];
        bytes->bytes[bytes->size - 1 - i] = byte;
    }
}

void debezium_digits(struct writer *writer, struct span text)
{
    bool negative = text.size && text.bytes[0] == '-';
    struct buffer *number = writer_scratch(writer); /* the lowest byte first, until the end */
    for (size_t i = 0; i < text.size; i++) {
        unsigned carry = text.bytes[i] - (unsigned)'0';
        if (carry > 9)
            continue;
        for (size_t j = 0; j < number->size; j++, carry >>= 8) {
            carry += number->bytes[j] * 10U;
            number->bytes[j] = (uint8_t)carry;
        }
        if (carry)
            buffer_add_byte(number, (uint8_t)carry);
    }
    buffer_add_byte(number, 0);
    unsigned carry = 1;
    for (size_t j = 0; negative && j < number->size; j++, carry >>= 8) {
        carry += number->bytes[j] ^ 0xffU;
        number->bytes[j] = (uint8_t)carry;
    }
    const uint8_t *bytes = number->bytes;
    while (number->size > 1 && bytes[number->size - 1] == (bytes[number->size - 2] >> 7) * 0xff)
        number->size--;
    reverse(number);
    writer_bytes(writer, buffer_span(number));
}

static void add_coordinate(struct nest *map, const char *name, struct cursor *in)
{
    union {
        uint64_t bits;
        double real;
    } number = {0};
    if (cursor_le(in, sizeof number, &number.bits))
        writer_double(nest_field(map, name), number.real);
}

void debezium_geometry(struct writer *writer, struct span ewkb, bool coordinates)
{
    struct cursor in = {ewkb.bytes, ewkb.size};
    uint64_t order = 0;
    uint64_t type = 0;
    uint64_t srid = 0;
    struct buffer *wkb = writer_scratch(writer);
    if (cursor_le(&in, 1, &order) && cursor_le(&in, 4, &type) &&
        (!(type & EWKB_HAS_SRID) || cursor_le(&in, 4, &srid))) {
        type &= ~(uint64_t)EWKB_HAS_SRID;
        buffer_add_le(wkb, order, 1);
        buffer_add_le(wkb, type, 4);
        buffer_add(wkb, in.next, in.left);
    }
    struct nest map = writer_map(writer);
    if (type == DEBEZIUM_WKB_POINT && coordinates) {
        add_coordinate(&map, "x", &in);
        add_coordinate(&map, "y", &in);
    }
    writer_bytes(nest_field(&map, "wkb"), buffer_span(wkb));
    if (srid)
        writer_unsigned(nest_field(&map, "srid"), srid);
    else
        writer_null(nest_field(&map, "srid"));
    nest_end(&map);
}

static void write_bits(struct writer *writer, uint32_t count, uint64_t bits)
{
    if (count == 1) {
        writer_bool(writer, bits != 0);
        return;
    }
    struct buffer *bytes = writer_scratch(writer);
    buffer_add_le(bytes, bits, count < 64 ? (count + 7) / 8 : sizeof bits);
    writer_bytes(writer, buffer_span(bytes));
}

/* The numbers are those of PostgreSQL's JDBC driver, which Debezium passes on. */
static int64_t infinite_time(const struct column *column, bool positive)
{
    if (column->type == TYPE_DATE)
        return positive ? -2147472692 : -2147472691;
    return positive ? 9223372036825200000 : -9223372036832400000;
}

static void write_integer(struct writer *writer, const struct column *column, struct value value)
{
    int64_t number = value.integer;
    bool is_local = column->type == TYPE_DATETIME || column->type == TYPE_DATE;
    if (is_local && value_is_infinite(&value))
        number = infinite_time(column, number > 0);
    if (column->type == TYPE_BIT)
        write_bits(writer, column->precision, (uint64_t)number);
    else if (column->type == TYPE_DATETIME && column->scale <= DEBEZIUM_MILLISECOND_SCALE)
        writer_int(writer, number / 1000);
    else if (is_local || column->type == TYPE_TIME)
        writer_int(writer, number);
    else
        native_value(writer, column, &value);
}

/* Where the column has no scale, each value brings the least that it needs. */
static void write_decimal(struct writer *writer, const struct column *column,
                          const struct value *value)
{
    if (!value_is_finite_decimal(value)) {
        writer_null(writer);
    } else if (column->precision || !column->verbatim) {
        debezium_digits(writer, value_span(value));
    } else {
        struct span text = value_span(value);
        const uint8_t *point = text.size ? memchr(text.bytes, '.', text.size) : NULL;
        while (point && text.bytes[text.size - 1] == '0')
            text.size--;
        struct nest map = writer_map(writer);
        writer_int(nest_field(&map, "scale"), point ? text.bytes + text.size - point - 1 : 0);
        debezium_digits(nest_field(&map, "value"), text);
        nest_end(&map);
    }
}

void debezium_value(struct writer *writer, const struct column *column, const struct value *value)
{
    if (value->kind == VALUE_BAD_DATE && column->nullable)
        writer_null(writer);
    else if (value->kind == VALUE_BAD_DATE || value->kind == VALUE_INT)
        write_integer(writer, column, value->kind == VALUE_INT ? *value : value_int(0));
    else if (value->kind == VALUE_BYTES && column->type == TYPE_DECIMAL)
        write_decimal(writer, column, value);
    else if (value->kind == VALUE_BYTES && column->type == TYPE_GEOMETRY)
        debezium_geometry(writer, value_span(value), column_is(column, "point"));
    else if (value->kind == VALUE_BYTES && column->type == TYPE_NATIVE)
        debezium_native(writer, column, value_span(value));
    else
        native_value(writer, column, value);
}

/* Only text, bytes and lists of text have a placeholder. Others are left out, since null would be a
 * value. */
static void add_absent(struct nest *map, const char *name, const struct column *column)
{
    struct value placeholder = value_bytes(UNAVAILABLE, sizeof UNAVAILABLE - 1);
    bool is_native = column->type == TYPE_NATIVE;
    if (is_native
            ? !debezium_native_is_text(column)
            : column->type != TYPE_TEXT && column->type != TYPE_JSON && column->type != TYPE_BYTES)
        return;
    if (is_native && native_is_array(column->native_type))
        placeholder = value_bytes("{" UNAVAILABLE "}", sizeof UNAVAILABLE + 1);
    debezium_value(nest_field(map, name), column, &placeholder);
}

void debezium_cell(struct nest *map, const char *name, const struct column *column,
                   const struct value *value)
{
    if (value->kind == VALUE_ABSENT)
        add_absent(map, name, column);
    else
        debezium_value(nest_field(map, name), column, value);
}
