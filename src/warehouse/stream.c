#include "warehouse/stream.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "warehouse/apply.h"
#include "warehouse/cascade.h"
#include "warehouse/claim.h"
#include "warehouse/election.h"
#include "warehouse/state.h"
#include "warehouse/triggers.h"

enum {
    LOCK_WAIT_DIVISOR = 10,
};

static void add_report_fields(struct table *table, const PGresult *rows, int row)
{
    table->target = mem_strdup(pg_get_text(rows, row, 1));
    table->substitutes = mem_strdup(pg_get_text(rows, row, 2));
    table->replaced_nuls = (uint64_t)pg_get_int(rows, row, 3);
    table->replaced_dates = (uint64_t)pg_get_int(rows, row, 4);
    if (pg_get_int(rows, row, 5))
        table->state = TABLE_COPYING;
}

static bool read_tables(struct sink_conn *conn, bool for_report, struct checkpoint *out,
                        struct error *err)
{
    pg_send(conn->pg,
            "SELECT packed, quote_ident(schema_name) || '.' || quote_ident(table_name),"
            " substitutes, replaced_nuls, replaced_dates,"
            " table_id IN (SELECT r.table_id FROM _tailrace.requests AS r WHERE r.stream = $1)"
            " FROM _tailrace.tables LEFT JOIN _tailrace.targets USING (stream, table_id)"
            " WHERE stream = $1 ORDER BY table_id",
            PG_PARAMS(conn_stream(conn)));
    PGresult *rows = conn_fetch(conn, err);
    bool ok = rows != NULL;
    for (int i = 0; ok && i < PQntuples(rows); i++) {
        struct table *table = table_unpack(pg_get_bytes(rows, i, 0), err);
        if (!table) {
            ok = error_context(err, "_tailrace.tables");
            break;
        }
        if (for_report)
            add_report_fields(table, rows, i);
        checkpoint_add(out, table);
    }
    PQclear(rows);
    return ok;
}

/* From a row that starts with position, version, source_us, last_id and journal. */
static void read_position(const PGresult *rows, struct checkpoint *out)
{
    out->position = mem_strdup(pg_get_text(rows, 0, 0));
    out->version = pg_get_int(rows, 0, 1);
    out->source_us = pg_get_int(rows, 0, 2);
    out->last_id = (uint64_t)pg_get_int(rows, 0, 3);
    struct span mark = pg_get_bytes(rows, 0, 4);
    buffer_add(&out->journal, mark.bytes, mark.size);
}

static bool inspect_state(struct sink_conn *conn, struct inspection *out, struct error *err)
{
    pg_send(conn->pg,
            "SELECT position, version, source_us, last_id, journal,"
            " (extract(epoch FROM paused_at) * 1e6)::int8,"
            " EXISTS (SELECT FROM _tailrace.requests WHERE stream = $1 AND table_id = $2)"
            " FROM _tailrace.streams WHERE stream = $1",
            PG_PARAMS(conn_stream(conn), pg_int(REQUEST_AFRESH)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    out->exists = PQntuples(rows) > 0;
    if (out->exists) {
        read_position(rows, &out->checkpoint);
        out->paused_us = pg_get_int(rows, 0, 5);
        out->paused = out->paused_us != 0;
        out->slot_given_up = pg_get_int(rows, 0, 6);
    }
    PQclear(rows);
    return !out->exists || (election_is_held(conn, &out->running, err) &&
                            read_tables(conn, true, &out->checkpoint, err));
}

bool stream_read(struct sink_conn *conn, struct inspection *out, struct error *err)
{
    bool exists = false;
    return state_exists(conn, &exists, err) && (!exists || inspect_state(conn, out, err));
}

bool stream_inspect(struct sink_conn *conn, struct inspection *out, struct error *err)
{
    *out = (struct inspection){0};
    pg_send(conn->pg, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", PG_NO_PARAMS);
    if (stream_read(conn, out, err) && conn_commit(conn, err))
        return true;
    checkpoint_free(&out->checkpoint);
    return false;
}

/* A table that stays locked should soon step aside for the others. But that takes a new session,
 * in which a copy that is read in one view starts again. */
static void choose_lock_wait(struct sink_conn *conn, const struct checkpoint *checkpoint)
{
    conn->lock_wait_ms = conn->options->timeout_ms / LOCK_WAIT_DIVISOR;
    for (size_t i = 0; i < checkpoint->table_count; i++)
        if (checkpoint->tables[i]->copy.one_view && !checkpoint->tables[i]->copy.end)
            conn->lock_wait_ms = conn->options->timeout_ms;
}

/* The last agent's gauges say nothing of this one. */
static void send_agent(struct sink_conn *conn)
{
    struct utsname host = {0};
    (void)uname(&host);
    pg_send(conn->pg,
            "UPDATE _tailrace.streams SET agent_host = $2, agent_pid = $3, agent_version = $4,"
            " elected_at = now(), committed_at = now(), window_ms = NULL, waiting_for = NULL"
            " WHERE stream = $1 AND (agent_host, agent_pid) IS DISTINCT FROM ($2::text, $3::int8)",
            PG_PARAMS(conn_stream(conn), pg_text(host.nodename), pg_int(getpid()),
                      pg_text(PACKAGE_VERSION)));
}

static void send_slot_terms(struct sink_conn *conn)
{
    const struct slot_terms *terms = &conn->options->slot;
    pg_send(conn->pg,
            "UPDATE _tailrace.streams SET slot = $2, slot_server = $3, max_pause_ms = $4,"
            " max_pause_bytes = $5 WHERE stream = $1",
            PG_PARAMS(conn_stream(conn), pg_text(terms->name), pg_text(terms->server),
                      pg_int(terms->max_pause_ms), pg_int(terms->max_pause_bytes)));
}

/* Moving the sequence on shuts out any earlier writer that still believes itself elected. */
static bool take_over(struct sink_conn *conn, struct checkpoint *out, struct error *err)
{
    conn_begin(conn);
    conn_wait_long_for_locks(conn);
    conn_hold_planner(conn);
    pg_send(conn->pg,
            "INSERT INTO _tailrace.streams AS s (stream, version, last_id)"
            " SELECT $1::text, coalesce(max(version), 0), coalesce(max(last_id), 0)"
            " FROM _tailrace.former_streams WHERE stream = $1 ON CONFLICT (stream)"
            " DO UPDATE SET sequence = s.sequence + 1, working = s.paused_at IS NULL"
            " RETURNING position, version, source_us, last_id, journal, sequence, prepared,"
            " working, changes",
            PG_PARAMS(conn_stream(conn)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    read_position(rows, out);
    conn->sequence = pg_get_int(rows, 0, 5);
    out->gauges.changes = (uint64_t)pg_get_int(rows, 0, 8);
    bool working = pg_get_int(rows, 0, 7);
    bool ok = prepared_unpack(pg_get_bytes(rows, 0, 6), &out->prepared, err);
    PQclear(rows);
    send_agent(conn);
    send_slot_terms(conn);
    ok = ok && read_tables(conn, false, out, err) && conn_commit(conn, err);
    choose_lock_wait(conn, out);
    return ok && (working || control_refuse_paused(err));
}

bool stream_elect(struct sink_conn *conn, struct checkpoint *out, struct error *err)
{
    *out = (struct checkpoint){0};
    if (election_try(conn, err) && state_create(conn, err) && take_over(conn, out, err))
        return true;
    checkpoint_free(out);
    return false;
}

static struct pg_param taken_requests(struct sink_conn *conn)
{
    return conn_numbers(conn, (const void *)conn->requests.bytes,
                        conn->requests.size / sizeof(uint64_t));
}

bool stream_take_requests(struct sink_conn *conn, struct request **out, size_t *count,
                          struct error *err)
{
    *out = NULL;
    *count = 0;
    conn->triggered_is_old = true;
    pg_send(conn->pg,
            "SELECT 0, 0 FROM _tailrace.streams WHERE stream = $1 AND paused_at IS NOT NULL"
            " UNION ALL SELECT id, table_id FROM _tailrace.requests"
            " WHERE stream = $1 AND id <> ALL ($2::int8[]) ORDER BY 1",
            PG_PARAMS(conn_stream(conn), taken_requests(conn)));
    arena_reset(&conn->scratch);
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    if (PQntuples(rows) && pg_get_int(rows, 0, 0) == 0) {
        PQclear(rows);
        return control_refuse_paused(err);
    }
    *count = (size_t)PQntuples(rows);
    *out = *count ? mem_new(*count, sizeof **out) : NULL;
    for (size_t i = 0; i < *count; i++) {
        uint64_t id = (uint64_t)pg_get_int(rows, (int)i, 0);
        buffer_add(&conn->requests, &id, sizeof id);
        (*out)[i].table_id = (uint32_t)pg_get_int(rows, (int)i, 1);
    }
    PQclear(rows);
    return true;
}

/* A table that stops streaming stays as fresh as the stream was before this commit. */
static void send_table(struct sink_conn *conn, const struct table *table)
{
    conn->bytes.size = 0;
    table_pack(table, &conn->bytes);
    pg_send(
        conn->pg,
        "INSERT INTO _tailrace.tables AS t VALUES ($1, $2, $3, $4, $5, $6, $7)"
        " ON CONFLICT (stream, table_id) DO UPDATE"
        " SET source_db = $3, source_table = $4, state = $5, error = $6, packed = $7,"
        " fresh_at = CASE t.state WHEN 'streaming' THEN"
        "  (SELECT s.fresh_at FROM _tailrace.streams AS s WHERE s.stream = $1) ELSE t.fresh_at END",
        PG_PARAMS(conn_stream(conn), pg_int(table->id), pg_text(table->db), pg_text(table->name),
                  pg_text(table_state_name(table->state)), pg_text(table->error),
                  pg_binary(buffer_span(&conn->bytes))));
}

static void send_removal(struct sink_conn *conn, uint32_t table_id)
{
    pg_send(conn->pg, "DELETE FROM _tailrace.tables WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id)));
    claim_release(conn, table_id);
    apply_forget(conn, table_id);
}

/* COMMIT is queued behind this, so a lost compare-and-set must raise an error: it divides by 0.
 * The lag is taken from the transaction's start, as a time after slow statements would hide it. */
static void send_position(struct sink_conn *conn, const struct checkpoint *checkpoint)
{
    conn->bytes.size = 0;
    prepared_pack(checkpoint->prepared, &conn->bytes);
    const struct gauges *gauges = &checkpoint->gauges;
    const struct window *window = &gauges->window;
    int64_t lag_ms = gauges->is_fresh ? clock_monotonic_ms() - gauges->fresh_ms : -1;
    pg_send(conn->pg,
            "WITH moved AS (UPDATE _tailrace.streams SET sequence = sequence + 1, position = $3,"
            "  version = $4, source_us = $5, last_id = $6, prepared = $7, fresh_at = greatest("
            "   CASE WHEN fresh_at <= now() THEN fresh_at END,"
            "   now() - nullif($8::int8, -1) * interval '1 ms'),"
            "  committed_at = clock_timestamp(), window_ms = $9, window_changes = $10,"
            "  window_advance_ms = $11, window_waited_ms = $12, waiting_for = $13, changes = $14,"
            "  journal = $15 WHERE stream = $1 AND sequence = $2 RETURNING 1)"
            " SELECT 1 / count(*) FROM moved",
            PG_PARAMS(conn_stream(conn), pg_int(conn->sequence), pg_text(checkpoint->position),
                      pg_int(checkpoint->version), pg_int(checkpoint->source_us),
                      pg_int((int64_t)checkpoint->last_id), pg_binary(buffer_span(&conn->bytes)),
                      pg_int(lag_ms), pg_int(window->length_ms), pg_int(window->changes),
                      pg_int(window->advance_ms), pg_int(window->waited_ms),
                      pg_text(gauges->waiting_for), pg_int((int64_t)gauges->changes),
                      pg_binary(buffer_span(&checkpoint->journal))));
}

/* Only one commit is ever on its way, so that a slow warehouse gets larger batches, not more. */
static bool send_commit(struct sink_conn *conn, const struct checkpoint *checkpoint,
                        struct error *err)
{
    if ((conn->committing && !conn_wait(conn, err)) || !cascade_drain(conn, err) ||
        (conn->changes.count && !triggers_refresh(conn, err)))
        return false;
    conn_begin(conn);
    apply_flush(conn);
    if (!triggers_run_deferred(conn, err))
        return false;
    conn_wait_long_for_locks(conn);
    choose_lock_wait(conn, checkpoint);
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if (table->removed)
            send_removal(conn, table->id);
        else if (table->dirty)
            send_table(conn, table);
    }
    if (conn->requests.size)
        pg_send(conn->pg,
                "DELETE FROM _tailrace.requests WHERE stream = $1 AND id = ANY ($2::int8[])",
                PG_PARAMS(conn_stream(conn), taken_requests(conn)));
    conn->requests.size = 0;
    send_position(conn, checkpoint);
    conn_send_commit(conn);
    conn->committing = true;
    conn->sequence++;
    return true;
}

bool stream_commit(struct sink_conn *conn, const struct checkpoint *checkpoint, struct error *err)
{
    return send_commit(conn, checkpoint, err) && conn_wait(conn, err);
}

bool stream_commit_ahead(struct sink_conn *conn, const struct checkpoint *checkpoint,
                         struct error *err)
{
    if (!send_commit(conn, checkpoint, err))
        return false;
    pg_push(conn->pg);
    return true;
}

bool stream_rollback(struct sink_conn *conn, struct error *err)
{
    cascade_discard(conn);
    apply_discard(conn);
    conn->requests.size = 0;
    return conn_rollback(conn, err);
}
