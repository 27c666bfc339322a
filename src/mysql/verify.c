#include "mysql/verify.h"

#include <stdlib.h>

#include "base/mem.h"
#include "mysql/commits.h"
#include "mysql/copier.h"
#include "mysql/refusal.h"
#include "mysql/verify_text.h"

enum {
    QUERY_BYTES = 128 * 1024, /* well under max_allowed_packet and the range optimizer's memory */
    KEPT_ROOM_BYTES = 64 * 1024,
    CODE_DEFINITION_CHANGED = 1412,
};

struct source_audit {
    struct source_conn *conn;
    struct client *client;
    struct catalog_entry entry;
    struct buffer sql;

    /* One of each for each column. */
    struct span *texts;
    struct buffer *rooms;

    text_consumer *consume;
    void *context;
};

static void audit_close(struct source_audit *audit)
{
    if (!audit)
        return;
    for (size_t i = 0; audit->rooms && i < audit->entry.schema->column_count; i++)
        buffer_free(&audit->rooms[i]);
    free(audit->rooms);
    free(audit->texts);
    buffer_free(&audit->sql);
    catalog_entry_free(&audit->entry);
    free(audit);
}

static struct source_audit *audit_open(struct source_conn *conn, struct table_name name,
                                       struct audited_table *out, struct error *err)
{
    struct source_audit *audit = mem_new(1, sizeof *audit);
    const struct catalog_entry *entry = &audit->entry;
    audit->conn = conn;
    audit->client = conn->client;
    if (!copier_of(conn, err) || !catalog_read(conn->client, name, &audit->entry, err)) {
        audit_close(audit);
        return NULL;
    }
    audit->texts = mem_new(entry->schema->column_count, sizeof *audit->texts);
    audit->rooms = mem_new(entry->schema->column_count, sizeof *audit->rooms);
    *out = (struct audited_table){.schema = entry->schema,
                                  .rows = entry->rows,
                                  .row_bytes = entry->row_bytes,
                                  .can_split = entry->order.part_count > 0};
    return audit;
}

static bool audit_unchanged(struct source_audit *audit, struct error *err)
{
    if (catalog_unchanged(audit->client, &audit->entry, err))
        return true;
    if (err->kind == ERROR_STALE || err->kind == ERROR_MISSING)
        error_set(err, ERROR_STALE, "the table was altered while it was compared");
    return false;
}

/* A query that the server refuses has most often met DDL. */
static bool blame(struct source_audit *audit, struct error *err)
{
    unsigned code = client_errno(audit->client);
    if (!code || err->kind == ERROR_RETRY)
        return false;
    if (code == CODE_DEFINITION_CHANGED || err->kind == ERROR_MISSING)
        err->kind = ERROR_STALE;
    refusal_blame_table(audit->client, audit->entry.schema->name, err);
    struct error since;
    if (!audit_unchanged(audit, &since) && since.kind == ERROR_STALE)
        *err = since;
    return false;
}

static bool audit_split(struct source_audit *audit, const char *lower, uint64_t rows, char **upper,
                        struct error *err)
{
    const struct catalog_entry *entry = &audit->entry;
    struct arena arena = {0};
    struct result found;
    audit->sql.size = 0;
    bool ok = key_range_add_split(&audit->sql, entry->schema, &entry->order, lower, rows, err) &&
              client_query(audit->client, buffer_text(&audit->sql), &arena, &found, err);
    *upper = ok && found.row_count ? key_range_bound(&entry->order, found.cells) : NULL;
    arena_free(&arena);
    return ok || blame(audit, err);
}

static bool pass_row(void *context, const struct span *cells, struct error *err)
{
    struct source_audit *audit = context;
    const struct schema *schema = audit->entry.schema;
    for (size_t i = 0; i < schema->column_count; i++) {
        buffer_clear(&audit->rooms[i], KEPT_ROOM_BYTES);
        audit->texts[i] = verify_text(&schema->columns[i], cells[i], &audit->rooms[i]);
    }
    return audit->consume(audit->context, audit->texts, err);
}

static bool start_query(struct source_audit *audit, struct key_range range, struct error *err)
{
    const struct schema *schema = audit->entry.schema;
    audit->sql.size = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        buffer_add_text(&audit->sql, i ? ", " : "SELECT ");
        verify_add_column(&audit->sql, &schema->columns[i]);
    }
    return key_range_add_from(&audit->sql, schema, range, err);
}

static bool run_query(struct source_audit *audit, text_consumer *consume, void *context,
                      struct error *err)
{
    audit->consume = consume;
    audit->context = context;
    struct sentry *sentry = &audit->conn->copier->sentry;
    if (!sentry_watch(sentry, audit->conn, audit->entry.schema->name, err))
        return false;
    bool ok = client_stream(audit->client, buffer_text(&audit->sql), pass_row, audit, err) ||
              blame(audit, err);
    return sentry_end(sentry, ok, err);
}

static bool audit_read(struct source_audit *audit, struct key_range range, text_consumer *consume,
                       void *context, struct error *err)
{
    bool whole = !range.lower && !range.upper; /* as in a round of a table that has no key */
    return (!whole || commits_await_head(audit->conn, err)) && start_query(audit, range, err) &&
           run_query(audit, consume, context, err);
}

static bool audit_read_keys(struct source_audit *audit, const struct key_page *keys,
                            text_consumer *consume, void *context, struct error *err)
{
    const struct schema *schema = audit->entry.schema;
    if (keys->count && !commits_await_head(audit->conn, err))
        return false;
    for (size_t next = 0; next < keys->count;) {
        if (!start_query(audit, (struct key_range){0}, err))
            return false;
        size_t limit = audit->sql.size + QUERY_BYTES;
        for (size_t first = next; next < keys->count && audit->sql.size < limit; next++) {
            buffer_add_text(&audit->sql, next == first ? " WHERE " : " OR ");
            verify_add_key(&audit->sql, schema, &audit->entry.order,
                           keys->parts + next * schema->key_count);
        }
        if (!run_query(audit, consume, context, err))
            return false;
    }
    return true;
}

const struct source_audit_ops mysql_audit_ops = {
    .open = audit_open,
    .close = audit_close,
    .unchanged = audit_unchanged,
    .split = audit_split,
    .read = audit_read,
    .read_keys = audit_read_keys,
};
