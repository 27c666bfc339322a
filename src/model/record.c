/* A record is [kind, ...], with the fields that record.h lists for the kind. */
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
    HAS_SCHEMA = 1 << 6,
    HAS_CASCADE = 1 << 7,
    HAS_NOTE = 1 << 8,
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
    [RECORD_TRUNCATE] = HAS_EPOCH,
    [RECORD_ALTER] = HAS_EPOCH | HAS_AFTER | HAS_NAME | HAS_SCHEMA,
    [RECORD_CASCADE_DELETE] = HAS_EPOCH | HAS_BEFORE | HAS_CASCADE,
    [RECORD_CASCADE_UPDATE] = HAS_EPOCH | HAS_BEFORE | HAS_AFTER | HAS_CASCADE,
    [RECORD_PREPARE] = HAS_TEXT | HAS_NOTE,
    [RECORD_COMMIT_PREPARED] = HAS_TEXT,
    [RECORD_ROLLBACK_PREPARED] = HAS_TEXT,
    [RECORD_SUPERSEDED] = HAS_EPOCH,
    [RECORD_CASCADE_AHEAD] = HAS_EPOCH | HAS_CASCADE,
    [RECORD_LINEAGE] = HAS_NAME | HAS_NOTE,
    [RECORD_PROVENANCE] = HAS_NOTE,
    [RECORD_REVISE] = HAS_EPOCH | HAS_AFTER | HAS_NAME | HAS_SCHEMA,
};

struct record_reader {
    msgpack_zone *zone;
    struct arena arena;
    struct schema *schema;
};

static size_t field_count(unsigned layout)
{
    size_t count = 1;
    for (; layout; layout &= layout - 1)
        count++;
    return count;
}

/* A record's rows have one length. */
static const struct value *unpack_row(struct fields row, struct arena *arena, struct record *out)
{
    if (out->before && out->value_count != row.left)
        *row.ok = false;
    out->value_count = row.left;
    return fields_row(row, arena);
}

static void pack_alteration(msgpack_packer *packer, const struct record *record)
{
    msgpack_pack_array(packer, 1 + record->value_count);
    pack_schema(packer, record->schema);
    for (size_t i = 0; i < record->value_count; i++)
        msgpack_pack_uint64(packer, record->origins[i] + 1); /* ORIGIN_NONE is 0 */
}

static void unpack_alteration(struct fields fields, struct record_reader *reader,
                              struct record *out)
{
    out->schema = reader->schema = fields_schema(&fields);
    if (!out->schema || out->schema->column_count != out->value_count)
        *fields.ok = false;
    size_t *origins = arena_new(&reader->arena, out->value_count, sizeof *origins);
    for (size_t i = 0; i < out->value_count; i++)
        origins[i] = fields_unsigned(&fields, SCHEMA_MAX_COLUMNS) - 1;
    out->origins = origins;
}

static void pack_cascade(msgpack_packer *packer, const struct record *record)
{
    msgpack_pack_array(packer, 1 + 2 * record->reach_count);
    msgpack_pack_uint64(packer, record->foreign_key);
    for (size_t i = 0; i < record->reach_count; i++) {
        msgpack_pack_uint64(packer, record->reach[i].epoch);
        msgpack_pack_uint64(packer, record->reach[i].via);
    }
}

static void unpack_cascade(struct fields fields, struct arena *arena, struct record *out)
{
    out->foreign_key = fields_unsigned(&fields, UINT32_MAX);
    out->reach_count = fields.left / 2;
    struct reach *reach = arena_new(arena, out->reach_count, sizeof *reach);
    for (size_t i = 0; i < out->reach_count; i++) {
        reach[i].epoch = fields_unsigned(&fields, UINT64_MAX);
        reach[i].via = fields_unsigned(&fields, UINT64_MAX);
    }
    out->reach = reach;
}

FLATTEN void record_pack(const struct record *record, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    unsigned layout = layouts[record->kind];
    msgpack_pack_array(&packer, field_count(layout));
    msgpack_pack_uint64(&packer, record->kind);
    if (layout & HAS_TIME)
        msgpack_pack_int64(&packer, record->time_us);
    if (layout & HAS_EPOCH)
        msgpack_pack_uint64(&packer, record->epoch);
    if (layout & HAS_BEFORE)
        pack_row(out, record->before, record->value_count);
    if (layout & HAS_AFTER)
        pack_row(out, record->after, record->value_count);
    if (layout & HAS_NAME) {
        msgpack_pack_array(&packer, 2);
        pack_text(&packer, record->name.db);
        pack_text(&packer, record->name.table);
    }
    if (layout & HAS_TEXT)
        pack_text(&packer, record->text);
    if (layout & HAS_SCHEMA)
        pack_alteration(&packer, record);
    if (layout & HAS_CASCADE)
        pack_cascade(&packer, record);
    if (layout & HAS_NOTE)
        pack_span(&packer, record->note);
}

/* The array's header and the kind take a byte each. An epoch over 127 has a byte that gives its
 * width, from UINT8_MARK for 1 byte up to 8. */
struct span record_rows(struct span packed)
{
    enum {
        UINT8_MARK = 0xcc,
    };
    uint8_t first = packed.bytes[2];
    size_t skipped = 3 + (first < UINT8_MARK ? 0 : (size_t)1 << (first - UINT8_MARK));
    return (struct span){packed.bytes + skipped, packed.size - skipped};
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
    schema_release(reader->schema);
    free(reader);
}

static const struct value *take_row(struct cursor *in, struct arena *arena, struct record *out,
                                    bool *ok)
{
    size_t count = unpack_count(in, ok);
    if (count > SCHEMA_MAX_COLUMNS || (out->before && out->value_count != count)) {
        *ok = false;
        return NULL;
    }
    out->value_count = count;
    return unpack_values(in, count, arena, ok);
}

/* The records of ordinary transactions. False for any other, and for damage. */
static bool unpack_common(struct cursor *in, struct arena *arena, struct record *out)
{
    struct cursor rest = *in;
    bool ok = true;
    size_t count = unpack_count(&rest, &ok);
    *out = (struct record){
        .kind = (enum record_kind)unpack_unsigned(&rest, RECORD_KIND_COUNT - 1, &ok)};
    unsigned layout = layouts[out->kind];
    if (layout & (HAS_NAME | HAS_TEXT | HAS_SCHEMA | HAS_CASCADE) || count != field_count(layout))
        return false;
    if (layout & HAS_TIME)
        out->time_us = unpack_signed(&rest, &ok);
    if (layout & HAS_EPOCH)
        out->epoch = unpack_unsigned(&rest, UINT64_MAX, &ok);
    if (layout & HAS_BEFORE)
        out->before = take_row(&rest, arena, out, &ok);
    if (layout & HAS_AFTER)
        out->after = take_row(&rest, arena, out, &ok);
    if (layout & HAS_NOTE)
        out->note = unpack_span(&rest, &ok);
    if (ok)
        *in = rest;
    return ok;
}

bool record_unpack(struct record_reader *reader, struct cursor *in, struct record *out,
                   struct error *err)
{
    struct arena *arena = &reader->arena;
    arena_reset(arena);
    if (unpack_common(in, arena, out))
        return true;
    msgpack_zone_clear(reader->zone);
    schema_release(reader->schema);
    reader->schema = NULL;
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
        out->before = unpack_row(fields_array(&fields), arena, out);
    if (layout & HAS_AFTER)
        out->after = unpack_row(fields_array(&fields), arena, out);
    if (layout & HAS_NAME) {
        struct fields name = fields_array(&fields);
        out->name.db = fields_text(&name, arena);
        out->name.table = fields_text(&name, arena);
    }
    if (layout & HAS_TEXT)
        out->text = fields_text(&fields, arena);
    if (layout & HAS_SCHEMA)
        unpack_alteration(fields_array(&fields), reader, out);
    if (layout & HAS_CASCADE)
        unpack_cascade(fields_array(&fields), arena, out);
    if (layout & HAS_NOTE)
        out->note = fields_span(&fields);
    return ok || error_set(err, ERROR_DATA, "a stored change is damaged");
}

size_t record_origin(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return i;
    return ORIGIN_NONE;
}
