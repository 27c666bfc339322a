#include "model/pack.h"

static int write_to_buffer(void *buffer, const char *bytes, size_t size)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

msgpack_packer pack_into(struct buffer *out)
{
    return (msgpack_packer){.data = out, .callback = write_to_buffer};
}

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

struct fields fields_open(struct cursor *in, msgpack_zone *zone, bool *ok)
{
    msgpack_object object = {0};
    size_t used = 0;
    msgpack_unpack_return result =
        msgpack_unpack((const char *)in->next, in->left, &used, zone, &object);
    *ok = result > MSGPACK_UNPACK_CONTINUE && cursor_skip(in, used);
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
