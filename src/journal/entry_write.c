#include <assert.h>
#include <stdlib.h>

#include "base/mem.h"
#include "journal/entry.h"

/* The reference keeps the address from being given to another schema. */
struct numbered_schema {
    struct schema *schema;
    uint64_t number;
};

static void free_numbered(void *value)
{
    struct numbered_schema *numbered = value;
    schema_release(numbered->schema);
    free(numbered);
}

void entry_writer_free(struct entry_writer *writer)
{
    map_free(&writer->schemas, free_numbered);
    *writer = (struct entry_writer){0};
}

void entry_pack_schema(const struct schema *schema, struct buffer *out)
{
    struct schema *shown = schema_clone(schema);
    for (struct schema *each = shown; each; each = each->origin) {
        while (each->ancestor_count)
            schema_release(each->ancestors[--each->ancestor_count]);
        for (size_t i = 0; each != shown && i < each->column_count; i++)
            for (size_t j = 0; j < each->columns[i].label_count; j++)
                each->columns[i].labels[j] = (struct span){0};
    }
    msgpack_packer packer = pack_into(out);
    pack_schema(&packer, shown);
    schema_release(shown);
}

static uint64_t number_schema(struct entry_writer *writer, struct schema *schema,
                              struct buffer *out)
{
    if (writer->recent && writer->recent->schema == schema)
        return writer->recent->number;
    uintptr_t key = (uintptr_t)schema;
    struct numbered_schema *numbered = map_get(&writer->schemas, &key, sizeof key);
    if (!numbered) {
        numbered = mem_new(1, sizeof *numbered);
        *numbered = (struct numbered_schema){schema_hold(schema), writer->schemas.count};
        map_put(&writer->schemas, &key, sizeof key, numbered);
        msgpack_packer packer = pack_into(out);
        msgpack_pack_array(&packer, 2);
        msgpack_pack_uint64(&packer, ENTRY_SCHEMA);
        entry_pack_schema(schema, out);
    }
    writer->recent = numbered;
    return numbered->number;
}

FLATTEN void entry_pack_transaction(const struct event *event, int64_t version, struct buffer *out)
{
    static const struct provenance unknown = {"", "", "", "", 0, 0};
    const struct provenance *from = event->provenance ? event->provenance : &unknown;
    msgpack_packer packer = pack_into(out);
    msgpack_pack_array(&packer, 10);
    msgpack_pack_uint64(&packer, ENTRY_TRANSACTION);
    msgpack_pack_int64(&packer, version);
    msgpack_pack_int64(&packer, event->transaction);
    msgpack_pack_int64(&packer, event->committed_us);
    pack_text(&packer, from->system);
    pack_text(&packer, from->position);
    pack_text(&packer, strcmp(from->transaction, from->position) != 0 ? from->transaction : NULL);
    pack_text(&packer, from->file);
    msgpack_pack_uint64(&packer, from->offset);
    msgpack_pack_uint64(&packer, from->server_id);
}

static void pack_optional_row(const struct value *row, size_t count, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    if (row)
        pack_row(out, row, count);
    else
        msgpack_pack_nil(&packer);
}

static void pack_news(const struct event *event, struct buffer *out)
{
    size_t count = event->schema->column_count;
    msgpack_packer packer = pack_into(out);
    pack_optional_row(event->before, count, out);
    pack_optional_row(event->after, count, out);
    msgpack_pack_uint64(&packer, event->notice);
    pack_text(&packer, event->text);
    pack_text(&packer, event->former.db);
    pack_text(&packer, event->former.db ? event->former.table : NULL);
    msgpack_pack_array(&packer, event->origins ? count : 0);
    for (size_t i = 0; event->origins && i < count; i++)
        msgpack_pack_uint64(&packer, event->origins[i] + 1); /* ORIGIN_NONE is 0 */
    msgpack_pack_array(&packer, event->origins ? count : 0);
    for (size_t i = 0; event->origins && i < count; i++)
        pack_text(&packer, event->former_names[i]);
}

FLATTEN static void pack_opening(const struct event *event, size_t more, uint64_t schema,
                                 uint64_t step, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    msgpack_pack_array(&packer, 4 + more);
    msgpack_pack_uint64(&packer, event->op);
    msgpack_pack_uint64(&packer, schema);
    msgpack_pack_uint64(&packer, step);
    msgpack_pack_uint64(&packer, event->derived);
}

void entry_pack_event(const struct event *event, uint64_t schema, uint64_t step, struct span rows,
                      struct buffer *out)
{
    if (event->op > EVENT_DELETE) {
        pack_opening(event, 8, schema, step, out);
        pack_news(event, out);
        return;
    }
    pack_opening(event, event->op == EVENT_UPDATE ? 2 : 1, schema, step, out);
    if (rows.size) {
        buffer_add(out, rows.bytes, rows.size);
        return;
    }
    if (event->op == EVENT_UPDATE || event->op == EVENT_DELETE) {
        assert(event->before);
        pack_row(out, event->before, event->schema->column_count);
    }
    if (event->op != EVENT_DELETE) {
        assert(event->after);
        pack_row(out, event->after, event->schema->column_count);
    }
}

void entry_write(struct entry_writer *writer, const struct event *event, int64_t version,
                 struct span rows, struct buffer *out)
{
    uint64_t schema = number_schema(writer, event->schema, out);
    uint64_t offset = event->provenance ? event->provenance->offset : 0;
    if (event->transaction != writer->transaction || event->committed_us != writer->committed_us ||
        event->provenance != writer->provenance || offset != writer->offset ||
        event->op > EVENT_DELETE) {
        entry_pack_transaction(event, version, out);
        writer->version = version;
        writer->transaction = event->transaction;
        writer->committed_us = event->committed_us;
        writer->provenance = event->provenance;
        writer->offset = offset;
    }
    entry_pack_event(event, schema, (uint64_t)(version - writer->version), rows, out);
}
