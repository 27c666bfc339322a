#include "format/debezium.h"

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static bool is_from_wal(const struct event *event)
{
    return strcmp(event->provenance->system, "postgresql") == 0;
}

/* Nanoseconds outgrow 64 bits in the year 2262, and are then null. */
static void add_fine_times(struct nest *map, int64_t time_us)
{
    writer_int(nest_field(map, "ts_us"), time_us);
    int64_t time_ns = 0;
    if (__builtin_mul_overflow(time_us, 1000, &time_ns))
        writer_null(nest_field(map, "ts_ns"));
    else
        writer_int(nest_field(map, "ts_ns"), time_ns);
}

static void add_binlog_place(struct nest *map, const struct event *event)
{
    const struct provenance *provenance = event->provenance;
    bool copied = event->op == EVENT_COPIED;
    writer_string(nest_field(map, "table"), event->schema->name.table);
    writer_unsigned(nest_field(map, "server_id"), copied ? 0 : provenance->server_id);
    writer_string(nest_field(map, "gtid"), copied ? NULL : or_null(provenance->transaction));
    writer_string(nest_field(map, "file"), provenance->file);
    writer_unsigned(nest_field(map, "pos"), provenance->offset);
    writer_unsigned(nest_field(map, "row"), 0);
    writer_null(nest_field(map, "thread"));
    writer_null(nest_field(map, "query"));
}

static void add_wal_place(struct nest *map, const struct event *event)
{
    uint32_t xid = provenance_xid(event->provenance);
    writer_string(nest_field(map, "schema"), event->schema->name.db);
    writer_string(nest_field(map, "table"), event->schema->name.table);
    if (xid)
        writer_unsigned(nest_field(map, "txId"), xid);
    else
        writer_null(nest_field(map, "txId"));
    writer_unsigned(nest_field(map, "lsn"), event->provenance->offset);
    writer_null(nest_field(map, "xmin"));
    writer_null(nest_field(map, "origin"));
    writer_null(nest_field(map, "origin_lsn"));
}

/* Debezium has a connector for each kind of server, and each has its own fields. */
static void write_source(struct writer *writer, const struct event *event, const char *stream)
{
    const char *database = event->schema->database;
    int64_t time_us = event->committed_us ? event->committed_us : event->version;
    char id[EVENT_ID_SIZE];
    event_id(event, id);

    struct nest map = writer_map(writer);
    writer_string(nest_field(&map, "version"), "tailrace");
    writer_string(nest_field(&map, "connector"), event->provenance->system);
    writer_string(nest_field(&map, "name"), stream);
    writer_int(nest_field(&map, "ts_ms"), time_us / 1000);
    writer_string(nest_field(&map, "snapshot"), event->op == EVENT_COPIED ? "true" : "false");
    writer_string(nest_field(&map, "db"), database ? database : event->schema->name.db);
    writer_string(nest_field(&map, "sequence"), id);
    add_fine_times(&map, time_us);
    (is_from_wal(event) ? add_wal_place : add_binlog_place)(&map, event);
    nest_end(&map);
}

static void cell_or_null(struct nest *map, const char *name, const struct column *column,
                         const struct value *value)
{
    if (value->kind == VALUE_ABSENT)
        writer_null(nest_field(map, name));
    else
        debezium_cell(map, name, column, value);
}

/* Where PostgreSQL logs only the key, an update has no old row, and a delete has NULLs beside it.
 */
static void write_before(struct writer *writer, const struct event *event, struct row_style style)
{
    const struct value *row = event->before;
    if (is_from_wal(event) && value_any_absent(row, event->schema->column_count)) {
        row = event->op == EVENT_DELETE ? row : NULL;
        style.cell = cell_or_null;
    }
    row_write(writer, event->schema, row, style);
}

void debezium_event(struct writer *writer, const struct event *event, const char *stream,
                    struct row_style style)
{
    if (event->op == EVENT_SCHEMA || event->op == EVENT_NOTICE)
        return;
    struct nest map = writer_map(writer);
    write_before(nest_field(&map, "before"), event, style);
    row_write(nest_field(&map, "after"), event->schema, event->after, style);
    write_source(nest_field(&map, "source"), event, stream);
    writer_null(nest_field(&map, "transaction"));
    writer_string(nest_field(&map, "op"), event_op_names[event->op]);
    writer_int(nest_field(&map, "ts_ms"), event->version / 1000);
    add_fine_times(&map, event->version);
    if (style.key_only)
        writer_bool(nest_field(&map, "oversize"), true);
    nest_end(&map);
}
