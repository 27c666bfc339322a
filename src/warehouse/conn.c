#include "warehouse/conn.h"

#include <inttypes.h>
#include <xxhash.h>

#include "warehouse/apply.h"

enum {
    RESUME_WAIT_MS = 100,
};

void conn_begin(struct sink_conn *conn)
{
    if (conn->in_transaction)
        return;
    pg_send(conn->pg, "BEGIN", PG_NO_PARAMS);
    conn->in_transaction = true;
    if (conn->lock_wait_ms)
        conn_set_lock_timeout(conn, NULL);
}

void conn_note_written(struct sink_conn *conn, uint32_t table_id)
{
    conn->wrote_several |= conn->written_table && conn->written_table != table_id;
    conn->written_table = table_id;
}

static void end_transaction(struct sink_conn *conn)
{
    conn->in_transaction = conn->wrote_several = conn->trusts_keys = conn->resuming = false;
    conn->written_table = 0;
    arena_reset(&conn->scratch);
}

void conn_send_commit(struct sink_conn *conn)
{
    pg_send_for(conn->pg, conn->wrote_several ? 0 : conn->written_table, "COMMIT", PG_NO_PARAMS);
    end_transaction(conn);
}

bool conn_commit(struct sink_conn *conn, struct error *err)
{
    conn_send_commit(conn);
    return conn_wait(conn, err);
}

bool conn_rollback(struct sink_conn *conn, struct error *err)
{
    end_transaction(conn);
    conn->committing = false;
    return pg_rollback(conn->pg, err);
}

bool conn_advise(struct error *err)
{
    if (err->hint[0])
        return false;
    if (err->kind == ERROR_TABLE)
        error_hint(err, "Remove or relax the constraint, index, trigger or missing right that "
                        "stands in the way in the warehouse, or correct the row at the source; "
                        "then run `tailrace resnapshot` for the table.");
    else if (err->kind == ERROR_BUSY)
        error_hint(err, "End the warehouse session that holds a lock on the table; pg_locks "
                        "shows it.");
    else if (err->kind == ERROR_SETUP)
        error_hint(err, "Run `tailrace check-my-server` to test the warehouse.");
    return false;
}

static void explain_commit(struct sink_conn *conn, struct error *err)
{
    if (pg_failed_with(conn->pg, "22012")) { /* see send_position */
        error_set(err, ERROR_MOVED, "another writer has moved the checkpoint of stream \"%s\"",
                  conn->options->stream);
        return;
    }
    /* A deferred constraint names its table, which tells it from the others that were written. */
    err->table_id = apply_find_table(conn, pg_failed_relation(conn->pg));
    if (err->table_id)
        err->kind = ERROR_TABLE;
}

static bool conclude(struct sink_conn *conn, bool ok, struct error *err)
{
    if (!ok && conn->committing && err->kind == ERROR_SETUP)
        explain_commit(conn, err);
    conn->committing = false;
    return ok || conn_advise(err);
}

bool conn_wait(struct sink_conn *conn, struct error *err)
{
    return conclude(conn, pg_wait(conn->pg, err), err);
}

PGresult *conn_fetch(struct sink_conn *conn, struct error *err)
{
    PGresult *rows = pg_fetch(conn->pg, err);
    return conclude(conn, rows != NULL, err) ? rows : NULL;
}

bool conn_stream_rows(struct sink_conn *conn, pg_row_consumer *consume, void *context,
                      struct error *err)
{
    return conclude(conn, pg_stream(conn->pg, consume, context, err), err);
}

bool conn_fetch_int(struct sink_conn *conn, const char *sql, struct pg_params params, int64_t *out,
                    struct error *err)
{
    pg_send(conn->pg, sql, params);
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    *out = PQntuples(rows) ? pg_get_int(rows, 0, 0) : 0;
    PQclear(rows);
    return true;
}

void conn_set_lock_timeout(struct sink_conn *conn, const char *timeout)
{
    int64_t usual_ms = conn->lock_wait_ms ? conn->lock_wait_ms : conn->options->timeout_ms;
    if (!timeout)
        timeout =
            arena_printf(&conn->scratch, "%" PRId64, conn->resuming ? RESUME_WAIT_MS : usual_ms);
    pg_send(conn->pg, "SELECT set_config('lock_timeout', $1, true)", PG_PARAMS(pg_text(timeout)));
}

void conn_wait_long_for_locks(struct sink_conn *conn)
{
    conn_set_lock_timeout(conn,
                          arena_printf(&conn->scratch, "%" PRId64, conn->options->timeout_ms));
}

/* A plan that was made while a table was small is kept when the table has grown. */
static void set_planner(struct sink_conn *conn, const char *value, bool locally)
{
    pg_send(conn->pg,
            "SELECT set_config('enable_' || method, $1, $2 <> 0) FROM"
            " unnest('{seqscan,bitmapscan,hashjoin,mergejoin,material,memoize}'::text[]) AS method",
            PG_PARAMS(pg_text(value), pg_int(locally)));
}

void conn_hold_planner(struct sink_conn *conn)
{
    pg_send(conn->pg, "SET plan_cache_mode = force_generic_plan", PG_NO_PARAMS);
    set_planner(conn, "off", false);
}

void conn_free_planner(struct sink_conn *conn, bool freed)
{
    set_planner(conn, freed ? "on" : "off", true);
}

void conn_lock_setup(struct sink_conn *conn)
{
    conn_wait_long_for_locks(conn);
    /* "tail" and "race" in ASCII. */
    pg_send(conn->pg, "SELECT pg_advisory_xact_lock(1952541036, 1918985061)", PG_NO_PARAMS);
}

struct pg_param conn_stream(const struct sink_conn *conn)
{
    return pg_text(conn->options->stream);
}

struct pg_param conn_numbers(struct sink_conn *conn, const uint64_t *numbers, size_t count)
{
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&list, "%s%" PRIu64, i ? "," : "", numbers[i]);
    const char *text = arena_printf(&conn->scratch, "{%s}", buffer_text(&list));
    buffer_free(&list);
    return pg_text(text);
}

uint64_t conn_stream_hash(const struct sink_conn *conn)
{
    return XXH64(conn->options->stream, strlen(conn->options->stream), 0);
}
