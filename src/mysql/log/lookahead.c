/* The catalog shows a table as it is now, and the log may be far behind. But DDL is logged before
 * it lets go of its table, so what the catalog has shown was true here if no DDL from here to the
 * binlog's end names it. */
#include <strings.h>

#include "mysql/ancestry.h"
#include "mysql/binlog/inflate.h"
#include "mysql/copier.h"
#include "mysql/dump.h"
#include "mysql/log/state.h"

enum {
    MAX_SCAN_BYTES = 256 << 20,
};

struct scan {
    const struct binlog_format *format;
    const struct schema *schema;
    struct arena arena;
    struct buffer inflated;
    uint64_t bytes;
    const char *doubt;
};

static bool matches(struct table_name name, const char *db, const char *table)
{
    return strcasecmp(name.db, db) == 0 && (!table || strcasecmp(name.table, table) == 0);
}

/* A definition also holds the names of its parents and of their columns. */
static bool depends_on(const struct schema *schema, const char *db, const char *table)
{
    for (size_t i = 0; i < schema->foreign_key_count; i++)
        if (ancestry_key_acts(&schema->foreign_keys[i]) &&
            matches(schema->foreign_keys[i].parent, db, table))
            return true;
    return matches(schema->name, db, table);
}

static bool is_utf8(const struct query_event *query)
{
    const char *charset = charset_of_collation(query->client_collation);
    if (charset && strncmp(charset, "utf8", 4) == 0)
        return true;
    for (size_t i = 0; i < query->text.size; i++)
        if (query->text.bytes[i] >= 0x80)
            return false;
    return true;
}

static bool may_change(struct scan *scan, struct event event)
{
    struct query_event query;
    struct error ignored;
    if ((inflate_is_event(event.type) &&
         !inflate_event(scan->format, &event, &scan->inflated, &ignored)) ||
        !event_query(scan->format, &event, &query, &ignored) || !is_utf8(&query))
        return true;
    arena_reset(&scan->arena);
    struct dialect dialect = {
        .db = arena_copy(&scan->arena, query.db.bytes, query.db.size),
        .sql_mode = query.sql_mode,
        .server_version = scan->format->server_version,
        .mariadb = scan->format->mariadb,
    };
    struct statement statement;
    statement_parse(query.text, &dialect, &scan->arena, &statement);
    if (statement.kind == STATEMENT_DROP_DATABASE)
        return depends_on(scan->schema, statement.label, NULL);
    for (size_t i = 0; ancestors_heed(&statement) && i < statement.table_count; i++)
        if (depends_on(scan->schema, statement.tables[i].db, statement.tables[i].table))
            return true;
    return statement.kind == STATEMENT_UNKNOWN;
}

static bool visit(void *context, const struct event *event, struct span bytes)
{
    struct scan *scan = context;
    scan->bytes += bytes.size;
    if (scan->bytes > MAX_SCAN_BYTES)
        scan->doubt = "the stream is too far behind to trust the catalog";
    else if (event->type == EVENT_INCIDENT ||
             ((event->type == EVENT_QUERY || event->type == EVENT_COMPRESSED_QUERY) &&
              may_change(scan, *event)))
        scan->doubt = "a later statement may have changed it again";
    return !scan->doubt;
}

static bool prove(struct source_log *log, const struct schema *schema, struct error *err)
{
    struct dump_target target = {log->source->options, log->conn->host, log->stop,
                                 client_server(log->conn->client)->identity};
    struct scan scan = {.format = &log->format, .schema = schema};
    bool ok = dump_check_offset(log->file, log->offset, err) &&
              dump_scan(&target, log->file, log->offset, visit, &scan, err) &&
              (!scan.doubt || error_set(err, ERROR_STALE, "%s", scan.doubt));
    arena_free(&scan.arena);
    buffer_free(&scan.inflated);
    return ok;
}

static bool connect_beside(struct source_log *log, struct error *err)
{
    if (!log->side)
        log->side = conn_open(&log->source->base, log->stop, err);
    if (!log->side || !copier_of(log->side, err))
        return false;
    const struct server_info *server = client_server(log->side->client);
    return strcmp(server->identity, client_server(log->conn->client)->identity) == 0 ||
           error_set(err, ERROR_RETRY, "another server now answers at %s", server->address);
}

struct schema *lookahead_read(struct source_log *log, struct table_name name, struct error *err)
{
    struct ancestry ancestry = {0};
    struct schema *schema = NULL;
    if (connect_beside(log, err)) {
        ancestry.client = log->side->client;
        schema = ancestry_read(&ancestry, name, err);
    }
    ancestry_free(&ancestry);
    if (!schema && log->side) {
        conn_close(log->side);
        log->side = NULL;
    }
    if (schema && prove(log, schema, err))
        return schema;
    schema_release(schema);
    return NULL;
}
