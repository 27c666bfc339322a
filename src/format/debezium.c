#include "format/debezium.h"

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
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

static void write_source(struct writer *writer, const struct event *event, const char *stream)
{
    const struct provenance *provenance = event->provenance;
    bool copied = event->op == EVENT_COPIED;
    int64_t time_us = event->committed_us ? event->committed_us : event->version;
    char id[EVENT_ID_SIZE];
    event_id(event, id);

    struct nest map = writer_map(writer);
    writer_string(nest_field(&map, "version"), "tailrace");
    writer_string(nest_field(&map, "connector"), provenance->system);
    writer_string(nest_field(&map, "name"), stream);
    writer_int(nest_field(&map, "ts_ms"), time_us / 1000);
    writer_string(nest_field(&map, "snapshot"), copied ? "true" : "false");
    writer_string(nest_field(&map, "db"), event->schema->name.db);
    writer_string(nest_field(&map, "sequence"), id);
    add_fine_times(&map, time_us);
    writer_string(nest_field(&map, "table"), event->schema->name.table);
    writer_unsigned(nest_field(&map, "server_id"), copied ? 0 : provenance->server_id);
    writer_string(nest_field(&map, "gtid"), copied ? NULL : or_null(provenance->transaction));
    writer_string(nest_field(&map, "file"), provenance->file);
    writer_unsigned(nest_field(&map, "pos"), provenance->offset);
    writer_unsigned(nest_field(&map, "row"), 0);
    writer_null(nest_field(&map, "thread"));
    writer_null(nest_field(&map, "query"));
    nest_end(&map);
}

void debezium_event(struct writer *writer, const struct event *event, const char *stream,
                    struct row_style style)
{
    if (event->op == EVENT_SCHEMA || event->op == EVENT_NOTICE)
        return;
    struct nest map = writer_map(writer);
    row_write(nest_field(&map, "before"), event->schema, event->before, style);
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
