#include "model/checkpoint.h"

#include <stdlib.h>

#include "base/mem.h"
#include "model/pack.h"

void checkpoint_add(struct checkpoint *checkpoint, struct table *table)
{
    checkpoint->tables = (struct table **)mem_resize(
        (void *)checkpoint->tables, checkpoint->table_count + 1, sizeof(struct table *));
    checkpoint->tables[checkpoint->table_count++] = table;
}

struct table *checkpoint_find(const struct checkpoint *checkpoint, struct table_name name)
{
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        struct table *table = checkpoint->tables[i];
        if (!table->removed && table_name_equal(table_name_of(table), name))
            return table;
    }
    return NULL;
}

size_t checkpoint_count(const struct checkpoint *checkpoint, enum table_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < checkpoint->table_count; i++)
        count += checkpoint->tables[i]->state == state;
    return count;
}

void checkpoint_settle(struct checkpoint *checkpoint)
{
    size_t kept = 0;
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        struct table *table = checkpoint->tables[i];
        table->dirty = false;
        if (table->removed)
            table_free(table);
        else
            checkpoint->tables[kept++] = table;
    }
    checkpoint->table_count = kept;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->table_count; i++)
        table_free(checkpoint->tables[i]);
    free((void *)checkpoint->tables);
    free(checkpoint->position);
    free(checkpoint->gauges.waiting_for);
    buffer_free(&checkpoint->journal);
    while (checkpoint->prepared)
        prepared_remove(&checkpoint->prepared);
    *checkpoint = (struct checkpoint){0};
}

struct table *table_new(uint32_t id, struct table_name name)
{
    struct table *table = mem_new(1, sizeof *table);
    table->id = id;
    table->db = mem_strdup(name.db);
    table->name = mem_strdup(name.table);
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    schema_release(table->schema);
    schema_release(table->contract);
    copy_free(&table->copy);
    buffer_free(&table->lineage);
    free(table->db);
    free(table->name);
    free(table->reason);
    free(table->error);
    free(table->target);
    free(table->substitutes);
    free(table);
}

struct table_name table_name_of(const struct table *table)
{
    return (struct table_name){table->db, table->name};
}

struct span table_lineage(const struct table *table)
{
    return table->schema ? table->schema->lineage : buffer_span(&table->lineage);
}

void table_set_lineage(struct table *table, struct span lineage)
{
    buffer_free(&table->lineage);
    buffer_add(&table->lineage, lineage.bytes, lineage.size);
}

const char *table_state_name(enum table_state state)
{
    static const char *const names[] = {"copying", "streaming", "failed", "dropped"};
    return names[state];
}

bool table_is_held(const struct table *table)
{
    return table->state == TABLE_FAILED && table->schema;
}

bool table_may_mend(const struct table *table)
{
    return table->state == TABLE_FAILED && table->retry;
}

void copy_assign(struct copy *to, const struct copy *from)
{
    schema_release(to->schema);
    to->schema = schema_hold(from->schema);
    mem_replace(&to->start, from->start);
    to->version = from->version;
    to->expected_rows = from->expected_rows;
    to->one_view = from->one_view;
}

void copy_free(struct copy *copy)
{
    schema_release(copy->schema);
    free(copy->start);
    free(copy->end);
    free(copy->hazard);
    *copy = (struct copy){0};
}

static void pack_copy(msgpack_packer *packer, const struct copy *copy)
{
    msgpack_pack_array(packer, 12);
    pack_schema(packer, copy->schema);
    pack_text(packer, copy->start);
    pack_text(packer, copy->end);
    msgpack_pack_int64(packer, copy->version);
    msgpack_pack_uint64(packer, copy->expected_rows);
    msgpack_pack_uint64(packer, copy->one_view);
    pack_text(packer, copy->hazard);
    msgpack_pack_uint64(packer, copy->bond);
    msgpack_pack_uint64(packer, copy->parked_only);
    msgpack_pack_uint64(packer, copy->rows);
    msgpack_pack_uint64(packer, copy->rows_per_s);
    msgpack_pack_uint64(packer, copy->locked_out);
}

static void unpack_copy(struct fields fields, struct arena *scratch, struct copy *copy)
{
    copy->schema = fields_schema(&fields);
    copy->start = mem_strdup(fields_optional_text(&fields, scratch));
    copy->end = mem_strdup(fields_optional_text(&fields, scratch));
    copy->version = fields_signed(&fields);
    copy->expected_rows = fields_unsigned(&fields, UINT64_MAX);
    copy->one_view = fields_unsigned(&fields, 1);
    copy->hazard = mem_strdup(fields_optional_text(&fields, scratch));
    copy->bond = fields_unsigned(&fields, UINT64_MAX);
    copy->parked_only = fields_unsigned(&fields, 1);
    copy->rows = fields_unsigned(&fields, UINT64_MAX);
    copy->rows_per_s = fields_unsigned(&fields, UINT64_MAX);
    copy->locked_out = fields_unsigned(&fields, 1);
}

void table_pack(const struct table *table, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    msgpack_pack_array(&packer, 17);
    msgpack_pack_uint64(&packer, table->id);
    pack_text(&packer, table->db);
    pack_text(&packer, table->name);
    msgpack_pack_uint64(&packer, table->state);
    msgpack_pack_uint64(&packer, table->epoch);
    pack_schema(&packer, table->schema);
    pack_copy(&packer, &table->copy);
    msgpack_pack_uint64(&packer, table->copies);
    msgpack_pack_uint64(&packer, table->published);
    pack_text(&packer, table->reason);
    pack_text(&packer, table->error);
    msgpack_pack_uint64(&packer, table->retry);
    msgpack_pack_uint64(&packer, table->failed_in_sink);
    msgpack_pack_uint64(&packer, table->denied);
    pack_schema(&packer, table->contract);
    pack_span(&packer, table->schema ? (struct span){0} : buffer_span(&table->lineage));
    msgpack_pack_uint64(&packer, table->unjournaled);
}

struct table *table_unpack(struct span bytes, struct error *err)
{
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct arena scratch = {0};
    struct cursor in = {bytes.bytes, bytes.size};
    bool ok = false;
    struct fields fields = fields_open(&in, zone, &ok);
    struct table *table = mem_new(1, sizeof *table);
    table->id = (uint32_t)fields_unsigned(&fields, UINT32_MAX);
    table->db = mem_strdup(fields_text(&fields, &scratch));
    table->name = mem_strdup(fields_text(&fields, &scratch));
    table->state = (enum table_state)fields_unsigned(&fields, TABLE_DROPPED);
    table->epoch = fields_unsigned(&fields, UINT64_MAX);
    table->schema = fields_schema(&fields);
    unpack_copy(fields_array(&fields), &scratch, &table->copy);
    table->copies = (uint32_t)fields_unsigned(&fields, UINT32_MAX);
    table->published = fields_unsigned(&fields, 1);
    table->reason = mem_strdup(fields_optional_text(&fields, &scratch));
    table->error = mem_strdup(fields_optional_text(&fields, &scratch));
    table->retry = fields_unsigned(&fields, 1);
    table->failed_in_sink = fields_unsigned(&fields, 1);
    table->denied = (enum denier)fields_unsigned(&fields, DENIED_ONCE);
    table->contract = fields_schema(&fields);
    table_set_lineage(table, fields_span(&fields));
    table->unjournaled = fields_unsigned(&fields, 1);
    arena_free(&scratch);
    msgpack_zone_free(zone);
    if (ok && in.left == 0)
        return table;
    table_free(table);
    error_set(err, ERROR_DATA, "a table's stored state is damaged");
    return NULL;
}
