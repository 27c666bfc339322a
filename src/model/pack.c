#include "model/pack.h"

void pack_text(msgpack_packer *packer, const char *text)
{
    if (text)
        msgpack_pack_str_with_body(packer, text, strlen(text));
    else
        msgpack_pack_nil(packer);
}

void pack_span(msgpack_packer *packer, struct span span)
{
    if (span.bytes)
        msgpack_pack_bin_with_body(packer, span.bytes, span.size);
    else
        msgpack_pack_nil(packer);
}

static struct fields fields_of(const msgpack_object *object, bool *ok)
{
    if (object->type == MSGPACK_OBJECT_ARRAY)
        return (struct fields){object->via.array.ptr, object->via.array.size, ok};
    *ok = false;
    return (struct fields){.ok = ok};
}

static bool take_integer(struct cursor *in, size_t width, bool is_signed, msgpack_object *out)
{
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * width - 1) : 0;
    uint64_t bits = 0;
    if (!cursor_be(in, width, &bits))
        return false;
    out->type = bits & sign ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER;
    out->via.u64 = (bits ^ sign) - sign;
    return true;
}

/* Takes one item, but not an array's members. It passes over a text. */
static bool take_item(struct cursor *in, msgpack_object *out)
{
    uint8_t first = 0;
    uint64_t size = 0;
    if (!cursor_byte(in, &first))
        return false;
    if (first <= 0x7f || first >= 0xe0) /* a small integer */
        return take_integer(&(struct cursor){&first, 1}, 1, true, out);
    if (first >= 0xcc && first <= 0xd3) /* integers of 1, 2, 4 and 8 bytes, twice */
        return take_integer(in, (size_t)1 << (first & 3), first >= 0xd0, out);
    if (first >= 0xc4 && first <= 0xc6) { /* bytes, after their count */
        bool ok = cursor_be(in, (size_t)1 << (first - 0xc4), &size);
        out->type = MSGPACK_OBJECT_BIN;
        out->via.bin = (msgpack_object_bin){(uint32_t)size, (const char *)in->next};
        return ok && cursor_skip(in, size);
    }
    if ((first >= 0x90 && first <= 0x9f) || first == 0xdc || first == 0xdd) { /* an array */
        size = first & 0x0f;
        bool ok = first <= 0x9f || cursor_be(in, first == 0xdc ? 2 : 4, &size);
        out->type = MSGPACK_OBJECT_ARRAY;
        out->via.array = (msgpack_object_array){(uint32_t)size, NULL};
        return ok;
    }
    if (first == 0xc0 || first == 0xc2 || first == 0xc3) {
        out->type = first == 0xc0 ? MSGPACK_OBJECT_NIL : MSGPACK_OBJECT_BOOLEAN;
        return true;
    }
    if (first == 0xcb) {
        out->type = MSGPACK_OBJECT_FLOAT64;
        return cursor_be(in, sizeof(double), &out->via.u64);
    }
    out->type = MSGPACK_OBJECT_STR;
    if (first >= 0xa0 && first <= 0xbf) /* a short text */
        return cursor_skip(in, first & 0x1f);
    return first >= 0xd9 && first <= 0xdb && cursor_be(in, (size_t)1 << (first - 0xd9), &size) &&
           cursor_skip(in, size);
}

/* msgpack-c allocates for an array's count before it has seen a member, so five bytes could take
 * 100 GB. This proves the members there. It refuses maps and extensions, which no form has. */
FLATTEN static bool is_whole(struct cursor in)
{
    for (uint64_t due = 1; due > 0; due--) {
        msgpack_object item = {0};
        if (due > in.left || !take_item(&in, &item))
            return false;
        if (item.type == MSGPACK_OBJECT_ARRAY)
            due += item.via.array.size;
    }
    return true;
}

struct fields fields_open(struct cursor *in, msgpack_zone *zone, bool *ok)
{
    msgpack_object object = {0};
    size_t used = 0;
    *ok = is_whole(*in) &&
          msgpack_unpack((const char *)in->next, in->left, &used, zone, &object) >
              MSGPACK_UNPACK_CONTINUE &&
          cursor_skip(in, used);
    return *ok ? fields_of(&object, ok) : (struct fields){.ok = ok};
}

const msgpack_object *fields_any(struct fields *fields)
{
    static const msgpack_object nil = {.type = MSGPACK_OBJECT_NIL};
    if (fields->left == 0) {
        *fields->ok = false;
        return &nil;
    }
    fields->left--;
    return fields->next++;
}

struct fields fields_array(struct fields *fields)
{
    return fields_of(fields_any(fields), fields->ok);
}

uint64_t fields_unsigned(struct fields *fields, uint64_t max)
{
    const msgpack_object *object = fields_any(fields);
    if (object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.u64 <= max)
        return object->via.u64;
    *fields->ok = false;
    return 0;
}

int64_t fields_signed(struct fields *fields)
{
    if (fields->left > 0 && fields->next->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return fields_any(fields)->via.i64;
    return (int64_t)fields_unsigned(fields, INT64_MAX);
}

struct span fields_span(struct fields *fields)
{
    const msgpack_object *object = fields_any(fields);
    if (object->type == MSGPACK_OBJECT_BIN) {
        const char *bytes = object->via.bin.size ? object->via.bin.ptr : "";
        return (struct span){(const uint8_t *)bytes, object->via.bin.size};
    }
    if (object->type != MSGPACK_OBJECT_NIL)
        *fields->ok = false;
    return (struct span){0};
}

const char *fields_optional_text(struct fields *fields, struct arena *arena)
{
    const msgpack_object *object = fields_any(fields);
    if (object->type == MSGPACK_OBJECT_STR)
        return arena_copy(arena, object->via.str.ptr, object->via.str.size);
    if (object->type != MSGPACK_OBJECT_NIL)
        *fields->ok = false;
    return NULL;
}

const char *fields_text(struct fields *fields, struct arena *arena)
{
    const char *text = fields_optional_text(fields, arena);
    if (!text)
        *fields->ok = false;
    return text ? text : "";
}

void pack_schema(msgpack_packer *packer, const struct schema *schema)
{
    struct buffer packed = {0};
    if (schema)
        schema_pack(schema, &packed);
    pack_span(packer, buffer_span(&packed));
    buffer_free(&packed);
}

struct schema *fields_schema(struct fields *fields)
{
    struct error damaged;
    struct span packed = fields_span(fields);
    struct schema *schema = packed.bytes ? schema_unpack(packed, &damaged) : NULL;
    if (packed.bytes && !schema)
        *fields->ok = false;
    return schema;
}

static void pack_value(msgpack_packer *packer, const struct value *value)
{
    switch (value->kind) {
    case VALUE_NULL:
        msgpack_pack_nil(packer);
        break;
    case VALUE_ABSENT:
        msgpack_pack_false(packer);
        break;
    case VALUE_INT:
        msgpack_pack_int64(packer, value->integer);
        break;
    case VALUE_REAL:
        msgpack_pack_double(packer, value->real);
        break;
    case VALUE_BYTES:
        msgpack_pack_bin_with_body(packer, value->bytes, value->size);
        break;
    case VALUE_BAD_DATE:
        msgpack_pack_array(packer, 1);
        msgpack_pack_int64(packer, value->integer);
        break;
    }
}

static struct value unpack_value(struct fields *row)
{
    switch (row->next->type) {
    case MSGPACK_OBJECT_NIL:
        fields_any(row);
        return (struct value){.kind = VALUE_NULL};
    case MSGPACK_OBJECT_BOOLEAN:
        fields_any(row);
        return (struct value){.kind = VALUE_ABSENT};
    case MSGPACK_OBJECT_FLOAT64:
        return value_real(fields_any(row)->via.f64);
    case MSGPACK_OBJECT_BIN: {
        struct span span = fields_span(row);
        return value_bytes(span.bytes, span.size);
    }
    case MSGPACK_OBJECT_ARRAY: {
        struct fields date = fields_array(row);
        return (struct value){.kind = VALUE_BAD_DATE, .integer = fields_signed(&date)};
    }
    default:
        return value_int(fields_signed(row));
    }
}

/* With a packer of its own and every call inlined, no value goes through the packer's callback. */
FLATTEN void pack_row(struct buffer *out, const struct value *row, size_t count)
{
    msgpack_packer packer = pack_into(out);
    msgpack_pack_array(&packer, count);
    for (size_t i = 0; i < count; i++)
        pack_value(&packer, &row[i]);
}

FLATTEN const struct value *fields_row(struct fields row, struct arena *arena)
{
    struct value *values = arena_alloc(arena, row.left * sizeof *values);
    for (size_t i = 0; row.left; i++)
        values[i] = unpack_value(&row);
    return values;
}

/* The next item as a list of one field. An array comes without its members. */
static struct fields take_field(struct cursor *in, msgpack_object *item, bool *ok)
{
    if (!take_item(in, item))
        *ok = false;
    return (struct fields){item, 1, ok};
}

FLATTEN size_t unpack_count(struct cursor *in, bool *ok)
{
    msgpack_object item = {0};
    if (take_item(in, &item) && item.type == MSGPACK_OBJECT_ARRAY &&
        item.via.array.size <= in->left)
        return item.via.array.size;
    *ok = false;
    return 0;
}

FLATTEN uint64_t unpack_unsigned(struct cursor *in, uint64_t max, bool *ok)
{
    msgpack_object item = {0};
    struct fields field = take_field(in, &item, ok);
    return fields_unsigned(&field, max);
}

FLATTEN int64_t unpack_signed(struct cursor *in, bool *ok)
{
    msgpack_object item = {0};
    struct fields field = take_field(in, &item, ok);
    return fields_signed(&field);
}

FLATTEN struct span unpack_span(struct cursor *in, bool *ok)
{
    msgpack_object item = {0};
    struct fields field = take_field(in, &item, ok);
    return fields_span(&field);
}

FLATTEN const struct value *unpack_values(struct cursor *in, size_t count, struct arena *arena,
                                          bool *ok)
{
    struct value *values = arena_alloc(arena, count * sizeof *values);
    struct cursor rest = *in;
    bool sound = true;
    for (size_t i = 0; i < count; i++) {
        msgpack_object item = {0};
        msgpack_object member = {0};
        struct fields field = take_field(&rest, &item, &sound);
        if (item.type == MSGPACK_OBJECT_ARRAY) {
            sound = sound && item.via.array.size == 1 && take_item(&rest, &member);
            item.via.array = (msgpack_object_array){1, &member};
        }
        values[i] = unpack_value(&field);
    }
    *in = rest;
    *ok = *ok && sound;
    return values;
}
