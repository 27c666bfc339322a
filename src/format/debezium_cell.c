/* The values that Debezium encodes otherwise than tailrace's own formats do. */
#include "base/cursor.h"
#include "format/debezium.h"
#include "format/native.h"

#define UNAVAILABLE "__debezium_unavailable_value"

enum {
    MILLISECOND_SCALE = 3,
    WKB_POINT = 1,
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

/* Its digits as one integer: big-endian two's complement, in the fewest bytes. */
static void write_decimal(struct writer *writer, struct span text)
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

/* Plain WKB, with the SRID beside it. */
static void write_geometry(struct writer *writer, const struct column *column, struct span ewkb)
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
    if (type == WKB_POINT && column->source_type && strcmp(column->source_type, "point") == 0) {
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

static void add_integer(struct nest *map, const char *name, const struct column *column,
                        int64_t number)
{
    if (column->type == TYPE_BIT)
        write_bits(nest_field(map, name), column->precision, (uint64_t)number);
    else if (column->type == TYPE_DATETIME && column->scale <= MILLISECOND_SCALE)
        writer_int(nest_field(map, name), number / 1000);
    else if (column->type == TYPE_DATETIME || column->type == TYPE_DATE ||
             column->type == TYPE_TIME)
        writer_int(nest_field(map, name), number);
    else
        native_cell(map, name, column, (struct value[]){value_int(number)});
}

/* Only text and bytes have a placeholder. Others are left out, since null would be a value. */
static void add_absent(struct nest *map, const char *name, const struct column *column)
{
    if (column->type == TYPE_TEXT || column->type == TYPE_JSON || column->type == TYPE_BYTES)
        native_cell(map, name, column,
                    (struct value[]){value_bytes(UNAVAILABLE, sizeof UNAVAILABLE - 1)});
}

void debezium_cell(struct nest *map, const char *name, const struct column *column,
                   const struct value *value)
{
    if (value->kind == VALUE_ABSENT)
        add_absent(map, name, column);
    else if (value->kind == VALUE_BAD_DATE && column->nullable)
        writer_null(nest_field(map, name));
    else if (value->kind == VALUE_BAD_DATE || value->kind == VALUE_INT)
        add_integer(map, name, column, value->kind == VALUE_INT ? value->integer : 0);
    else if (value->kind == VALUE_BYTES && column->type == TYPE_DECIMAL)
        write_decimal(nest_field(map, name), cell_span(value));
    else if (value->kind == VALUE_BYTES && column->type == TYPE_GEOMETRY)
        write_geometry(nest_field(map, name), column, cell_span(value));
    else
        native_cell(map, name, column, value);
}
