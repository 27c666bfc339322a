/* A document is a type byte and a value. An object or an array is
 *
 *   count, size, [key offset, key length]..., [type, offset or inlined value]..., keys, values
 *
 * where the key length takes 2 bytes and the other numbers 2 or 4, and offsets count from `count`.
 * Updates in place leave holes and reorder values, so offsets prove nothing about each other. */
#include "mysql/binlog/json.h"

#include <math.h>

#include "base/double_text.h"
#include "mysql/binlog/json_scalar.h"
#include "mysql/binlog/logged_type.h"

enum node_type {
    NODE_SMALL_OBJECT,
    NODE_LARGE_OBJECT,
    NODE_SMALL_ARRAY,
    NODE_LARGE_ARRAY,
    NODE_LITERAL,
    NODE_INT16,
    NODE_UINT16,
    NODE_INT32,
    NODE_UINT32,
    NODE_INT64,
    NODE_UINT64,
    NODE_DOUBLE,
    NODE_STRING,
    NODE_OPAQUE = 15,
};

enum {
    KEY_LENGTH_BYTES = 2,
    MAX_LENGTH_BYTES = 5,
    /* No stored byte prints as more than six. More text than that means that offsets overlap,
     * by which a small document could take any time and memory. */
    MAX_TEXT_PER_BYTE = 6,
    /* Earlier servers print a whole double without ".0", and every opaque string in base64. */
    MYSQL_8 = 80000,
};

struct container {
    struct cursor all;
    struct cursor keys; /* the entries still to print */
    struct cursor values;
    size_t width;
    bool is_object;
    bool started;
};

struct printer {
    struct buffer *out;
    bool mysql_8;
    bool too_deep;
    size_t outer_depth;
    size_t depth;
    struct container *open; /* JSON_MAX_DEPTH of them */
};

/* Bytes after their count, which is in groups of 7 bits, lowest first. */
static bool take_counted(struct cursor in, struct cursor *out)
{
    uint64_t size = 0;
    uint8_t byte = 0;
    for (unsigned i = 0; i < MAX_LENGTH_BYTES && cursor_byte(&in, &byte); i++) {
        size |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80)
            return size <= in.left && cursor_split(&in, (size_t)size, out);
    }
    return false;
}

static bool print_literal(struct buffer *out, struct cursor in)
{
    static const char *const literals[] = {"null", "true", "false"};
    uint8_t literal = 0;
    if (!cursor_byte(&in, &literal) || literal >= COUNT_OF(literals))
        return false;
    buffer_add_text(out, literals[literal]);
    return true;
}

static bool print_integer(struct buffer *out, struct cursor in, size_t size, bool is_signed)
{
    uint64_t number = 0;
    if (!cursor_le(&in, size, &number))
        return false;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (is_signed && number & sign) {
        buffer_add_byte(out, '-');
        number = sign - (number - sign);
    }
    buffer_add_decimal(out, number);
    return true;
}

static bool print_double(struct printer *printer, struct cursor in)
{
    uint64_t bits = 0;
    double number = 0;
    if (!cursor_le(&in, sizeof bits, &bits))
        return false;
    memcpy(&number, &bits, sizeof number);
    if (!isfinite(number))
        return false;
    struct buffer *out = printer->out;
    size_t start = out->size;
    double_text_add(out, number);
    if (printer->mysql_8 && !strpbrk(buffer_text(out) + start, ".e"))
        buffer_add_text(out, ".0");
    return true;
}

static bool print_string(struct buffer *out, struct cursor in)
{
    struct cursor text;
    if (!take_counted(in, &text))
        return false;
    json_add_string(out, text);
    return true;
}

static bool print_opaque(struct printer *printer, struct cursor in)
{
    uint8_t type = 0;
    struct cursor data;
    if (!cursor_byte(&in, &type))
        return false;
    if (type == LOGGED_VAR_STRING && printer->mysql_8)
        return print_string(printer->out, in);
    return take_counted(in, &data) && json_add_opaque(printer->out, type, data);
}

static bool open_container(struct printer *printer, struct cursor in, bool is_object, size_t width)
{
    printer->too_deep = printer->outer_depth + printer->depth >= JSON_MAX_DEPTH;
    if (printer->too_deep)
        return false;
    struct container *container = &printer->open[printer->depth++];
    *container = (struct container){.width = width, .is_object = is_object};

    struct cursor header = in;
    uint64_t count = 0;
    uint64_t size = 0;
    if (!cursor_le(&header, width, &count) || !cursor_le(&header, width, &size) || count > size ||
        !cursor_split(&in, (size_t)size, &container->all))
        return false;
    buffer_add_byte(printer->out, is_object ? '{' : '[');
    struct cursor entries = container->all;
    size_t key_entry_size = is_object ? width + KEY_LENGTH_BYTES : 0;
    return cursor_skip(&entries, 2 * width) &&
           cursor_split(&entries, (size_t)count * key_entry_size, &container->keys) &&
           cursor_split(&entries, (size_t)count * (1 + width), &container->values);
}

/* Prints a scalar, or opens a container. */
static bool print_node(struct printer *printer, uint8_t type, struct cursor in)
{
    switch (type) {
    case NODE_SMALL_OBJECT:
    case NODE_SMALL_ARRAY:
        return open_container(printer, in, type == NODE_SMALL_OBJECT, 2);
    case NODE_LARGE_OBJECT:
    case NODE_LARGE_ARRAY:
        return open_container(printer, in, type == NODE_LARGE_OBJECT, 4);
    case NODE_LITERAL:
        return print_literal(printer->out, in);
    case NODE_INT16:
    case NODE_UINT16:
        return print_integer(printer->out, in, 2, type == NODE_INT16);
    case NODE_INT32:
    case NODE_UINT32:
        return print_integer(printer->out, in, 4, type == NODE_INT32);
    case NODE_INT64:
    case NODE_UINT64:
        return print_integer(printer->out, in, 8, type == NODE_INT64);
    case NODE_DOUBLE:
        return print_double(printer, in);
    case NODE_STRING:
        return print_string(printer->out, in);
    case NODE_OPAQUE:
        return print_opaque(printer, in);
    default:
        return false;
    }
}

static bool print_key(struct buffer *out, struct container *object)
{
    uint64_t offset = 0;
    uint64_t size = 0;
    struct cursor from = object->all;
    struct cursor key;
    if (!cursor_le(&object->keys, object->width, &offset) ||
        !cursor_le(&object->keys, KEY_LENGTH_BYTES, &size) || !cursor_skip(&from, (size_t)offset) ||
        !cursor_split(&from, (size_t)size, &key))
        return false;
    json_add_string(out, key);
    buffer_add_text(out, ": ");
    return true;
}

/* Prints the innermost container's next member, or closes it. */
static bool print_next(struct printer *printer)
{
    struct container *container = &printer->open[printer->depth - 1];
    uint8_t type = 0;
    if (!cursor_byte(&container->values, &type)) {
        buffer_add_byte(printer->out, container->is_object ? '}' : ']');
        printer->depth--;
        return true;
    }
    if (container->started)
        buffer_add_text(printer->out, ", ");
    container->started = true;
    struct cursor entry;
    if (!cursor_split(&container->values, container->width, &entry) ||
        (container->is_object && !print_key(printer->out, container)))
        return false;

    if (type >= NODE_LITERAL && type <= (container->width == 4 ? NODE_UINT32 : NODE_UINT16))
        return print_node(printer, type, entry);
    uint64_t offset = 0;
    struct cursor value = container->all;
    return cursor_le(&entry, container->width, &offset) && cursor_skip(&value, (size_t)offset) &&
           print_node(printer, type, value);
}

bool json_to_text(struct span document, size_t depth, unsigned server_version, struct buffer *out,
                  struct error *err)
{
    struct cursor in = {document.bytes, document.size};
    uint8_t type = 0;
    /* A NOT NULL column that was given no value holds no bytes at all. */
    if (!cursor_byte(&in, &type)) {
        buffer_add_text(out, "null");
        return true;
    }

    struct container open[JSON_MAX_DEPTH];
    struct printer printer = {
        .out = out, .mysql_8 = server_version >= MYSQL_8, .outer_depth = depth, .open = open};
    size_t start = out->size;
    bool ok = print_node(&printer, type, in);
    while (ok && printer.depth && out->size - start <= JSON_MAX_TEXT_BYTES)
        ok = print_next(&printer) && (out->size - start) / MAX_TEXT_PER_BYTE <= document.size;

    if (printer.too_deep)
        return error_set(err, ERROR_STALE, "a JSON document is nested more than %d deep",
                         JSON_MAX_DEPTH);
    if (!ok)
        return error_set(err, ERROR_DATA, "a JSON document is damaged");
    if (out->size - start > JSON_MAX_TEXT_BYTES)
        return error_set(err, ERROR_STALE, "a JSON document's text is larger than 1 GB");
    return true;
}
