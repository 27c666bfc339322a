#include "mysql/copier.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "mysql/dump.h"
#include "mysql/labels.h"

enum {
    AWAIT_MS = 5000,
    AWAIT_STEP_MS = 10,
};

/* A key may hold a date such as February 31, and a range must be able to end there. A read
 * that the warehouse stalls keeps DDL waiting, so the server ends it after a minute. */
static const char session_settings[] =
    "SET lock_wait_timeout = 1, net_write_timeout = 60, sql_mode = 'ALLOW_INVALID_DATES'"
    " /*!50708 , max_execution_time = 0 */ /*M!100101 , max_statement_time = 0 */";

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

bool copier_await(struct source_conn *conn, const struct position *start, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + AWAIT_MS;
    do {
        struct position head = {0};
        bool ok = dump_committed(conn->client, &head, err);
        bool covered = ok && position_covers(&head, start);
        position_free(&head);
        if (!ok || covered)
            return ok;
    } while (clock_monotonic_ms() < deadline_ms && stop_sleep(conn->stop, AWAIT_STEP_MS));
    return error_set(err, ERROR_RETRY, "MySQL at %s has not committed all that the copy must hold",
                     client_server(conn->client)->address);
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
    struct copier *copier = copier_of(conn, err);
    if (!copier || (copier->schema == copy->schema && strcmp(copier->start, copy->start) == 0))
        return copier;
    struct position start = {0};
    struct catalog_entry entry = {0};
    bool ok = position_parse(copy->start, &start, err) && copier_await(conn, &start, err) &&
              read_same_table(conn, copy->schema, &entry, err);
    if (ok)
        copier_remember(copier, copy, &entry);
    catalog_entry_free(&entry);
    position_free(&start);
    return ok ? copier : NULL;
}
