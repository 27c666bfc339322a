/* A record is [kind, ...], with the fields that record.h lists for the kind. A row is an array of
 * nil, false (absent), an integer, a float, bin, or [integer] for a date that does not exist. */
#include "model/record.h"

#include <stdlib.h>

#include "base/mem.h"
#include "model/pack.h"

enum field {
    HAS_TIME = 1 << 0,
    HAS_EPOCH = 1 << 1,
    HAS_BEFORE = 1 << 2,
    HAS_AFTER = 1 << 3,
    HAS_NAME = 1 << 4,
    HAS_TEXT = 1 << 5,
};

static const unsigned layouts[RECORD_KIND_COUNT] = {
    [RECORD_BEGIN] = HAS_TIME,
    [RECORD_INSERT] = HAS_EPOCH | HAS_AFTER,
    [RECORD_UPDATE] = HAS_EPOCH | HAS_BEFORE | HAS_AFTER,
    [RECORD_DELETE] = HAS_EPOCH | HAS_BEFORE,
    [RECORD_RECOPY] = HAS_EPOCH | HAS_NAME | HAS_TEXT,
    [RECORD_DROP] = HAS_EPOCH | HAS_NAME,
    [RECORD_TOUCH] = HAS_NAME,
    [RECORD_GAP] = HAS_TEXT,
};

struct record_reader {
    msgpack_zone *zone;
    struct arena arena;
};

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

static void pack_row(msgpack_packer *packer, const struct value *row, size_t count)
{
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++)
        pack_value(packer, &row[i]);
}

static const struct value *unpack_row(struct fields row, struct arena *arena, size_t *count)
{
    if (*count && *count != row.left)
        *row.ok = false;
    *count = row.left;
    struct value *values = arena_alloc(arena, row.left * sizeof *values);
    for (size_t i = 0; i < *count; i++)
        values[i] = unpack_value(&row);
    return values;
}

void record_pack(const struct record *record, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    unsigned layout = layouts[record->kind];
    msgpack_pack_array(&packer, 1 + (size_t)__builtin_popcount(layout));
    msgpack_pack_uint64(&packer, record->kind);
    if (layout & HAS_TIME)
        msgpack_pack_int64(&packer, record->time_us);
    if (layout & HAS_EPOCH)
        msgpack_pack_uint64(&packer, record->epoch);
    if (layout & HAS_BEFORE)
        pack_row(&packer, record->before, record->value_count);
    if (layout & HAS_AFTER)
        pack_row(&packer, record->after, record->value_count);
    if (layout & HAS_NAME) {
        msgpack_pack_array(&packer, 2);
        pack_text(&packer, record->name.db);
        pack_text(&packer, record->name.table);
    }
    if (layout & HAS_TEXT)
        pack_text(&packer, record->text);
}

struct record_reader *record_reader_new(void)
{
    struct record_reader *reader = mem_new(1, sizeof *reader);
    reader->zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    return reader;
}

void record_reader_free(struct record_reader *reader)
{
    if (!reader)
        return;
    msgpack_zone_free(reader->zone);
    arena_free(&reader->arena);
    free(reader);
}

bool record_unpack(struct record_reader *reader, struct cursor *in, struct record *out,
                   struct error *err)
{
    struct arena *arena = &reader->arena;
    msgpack_zone_clear(reader->zone);
    arena_reset(arena);
    bool ok = false;
    struct fields fields = fields_open(in, reader->zone, &ok);
    *out =
        (struct record){.kind = (enum record_kind)fields_unsigned(&fields, RECORD_KIND_COUNT - 1)};
    unsigned layout = layouts[out->kind];
    if (layout & HAS_TIME)
        out->time_us = fields_signed(&fields);
    if (layout & HAS_EPOCH)
        out->epoch = fields_unsigned(&fields, UINT64_MAX);
    if (layout & HAS_BEFORE)
        out->before = unpack_row(fields_array(&fields), arena, &out->value_count);
    if (layout & HAS_AFTER)
        out->after = unpack_row(fields_array(&fields), arena, &out->value_count);
    if (layout & HAS_NAME) {
        struct fields name = fields_array(&fields);
        out->name.db = fields_text(&name, arena);
        out->name.table = fields_text(&name, arena);
    }
    if (layout & HAS_TEXT)
        out->text = fields_text(&fields, arena);
    return ok || error_set(err, ERROR_DATA, "a stored change is damaged");
}
