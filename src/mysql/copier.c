#include "mysql/copier.h"

#include <stdlib.h>

#include "base/mem.h"
#include "mysql/commits.h"
#include "mysql/labels.h"

/* A key may hold a date such as February 31, and a range must be able to end there. If this process
 * freezes in a read, the server ends it after a minute. A range optimizer that runs out of memory
 * scans the whole table. */
static const char session_settings[] =
    "SET lock_wait_timeout = 1, net_write_timeout = 60, sql_mode = 'ALLOW_INVALID_DATES'"
    " /*!50709 , range_optimizer_max_mem_size = 0 */";

struct copier *copier_of(struct source_conn *conn, struct error *err)
{
    struct client *client = conn->client;
    if (!conn->copier && client_execute(client, session_settings, err) &&
        client_execute(client, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", err) &&
        catalog_prepare(client, err))
        conn->copier = mem_new(1, sizeof *conn->copier);
    return conn->copier;
}

void copier_free(struct copier *copier)
{
    if (!copier)
        return;
    sentry_free(&copier->sentry);
    locker_free(&copier->locker);
    schema_release(copier->schema);
    free(copier->start);
    free(copier);
}

void copier_remember(struct copier *copier, const struct copy *copy,
                     const struct catalog_entry *entry)
{
    schema_release(copier->schema);
    copier->schema = schema_hold(copy->schema);
    mem_replace(&copier->start, copy->start);
    copier->order = entry->order;
    copier->row_bytes = entry->row_bytes;
}

static bool read_same_table(struct source_conn *conn, const struct schema *schema,
                            struct catalog_entry *entry, struct error *err)
{
    if (catalog_read(conn->client, schema->name, entry, err))
        return labels_schemas_agree(schema, entry->schema) ||
               error_set(err, ERROR_STALE, "the table was altered during its copy");
    if (err->kind == ERROR_MISSING)
        err->kind = ERROR_STALE;
    return false;
}

struct copier *copier_join(struct source_conn *conn, const struct copy *copy, struct error *err)
{
    struct copier *copier = conn_check_pin(conn, err) ? copier_of(conn, err) : NULL;
    if (!copier || (copier->schema == copy->schema && strcmp(copier->start, copy->start) == 0))
        return copier;
    struct position start = {0};
    struct catalog_entry entry = {0};
    bool ok = position_parse(copy->start, &start, err) && commits_await(conn, &start, err) &&
              read_same_table(conn, copy->schema, &entry, err);
    if (ok)
        copier_remember(copier, copy, &entry);
    catalog_entry_free(&entry);
    position_free(&start);
    return ok ? copier : NULL;
}
