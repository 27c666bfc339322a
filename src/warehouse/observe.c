#include "warehouse/observe.h"

#include "base/mem.h"
#include "warehouse/blocker.h"
#include "warehouse/state.h"
#include "warehouse/stream.h"

/* A time's age in milliseconds, or UNKNOWN for NULL. */
#define AGE(time)                                                \
    "CASE WHEN " time " IS NULL THEN -1 ELSE greatest(0, 1000 *" \
    " extract(epoch FROM statement_timestamp() - " time "))::int8 END"

/* A report must not hang on the very lock that it is there to tell of. */
static void begin_report(struct sink_conn *conn)
{
    pg_send(conn->pg, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", PG_NO_PARAMS);
    conn_set_lock_timeout(conn, "2s");
}

static bool end_report(struct sink_conn *conn, bool ok, struct error *err)
{
    if (ok)
        return conn_commit(conn, err);
    if (pg_failed_with(conn->pg, "55P03") && conn_rollback(conn, err)) {
        error_set(err, ERROR_BUSY, "a session in the warehouse has locked schema _tailrace");
        error_hint(err, "\"tailrace diagnose\" tells which.");
    }
    return false;
}

static bool fetch_names(struct sink_conn *conn, struct arena *arena, const char ***names,
                        size_t *count, struct error *err)
{
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    *count = (size_t)PQntuples(rows);
    *names = (const char **)arena_new(arena, *count + 1, sizeof(const char *));
    for (size_t i = 0; i < *count; i++)
        (*names)[i] = arena_strdup(arena, pg_get_text(rows, (int)i, 0));
    PQclear(rows);
    return true;
}

static bool list_streams(struct sink_conn *conn, struct arena *arena, const char ***names,
                         size_t *count, struct error *err)
{
    bool exists = false;
    *count = 0;
    begin_report(conn);
    bool ok = state_exists(conn, &exists, err);
    if (ok && exists) {
        pg_send(conn->pg, "SELECT stream FROM _tailrace.streams ORDER BY stream COLLATE \"C\"",
                PG_NO_PARAMS);
        ok = fetch_names(conn, arena, names, count, err);
    }
    return end_report(conn, ok, err);
}

static bool read_gauges(struct sink_conn *conn, struct arena *arena, struct observation *out,
                        struct error *err)
{
    /* clang-format off */
    pg_send(conn->pg,
            "SELECT " AGE("fresh_at") ", " AGE("committed_at") ", " AGE("elected_at") ","
            " agent_host, agent_pid, agent_version, changes, window_ms, window_changes,"
            " window_advance_ms, window_waited_ms, waiting_for,"
            " slot, slot_server, max_pause_ms, max_pause_bytes"
            " FROM _tailrace.streams WHERE stream = $1",
            PG_PARAMS(conn_stream(conn)));
    /* clang-format on */
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    out->lag_ms = pg_get_int(rows, 0, 0);
    out->silent_ms = pg_get_int(rows, 0, 1);
    out->elected_ms = pg_get_int(rows, 0, 2);
    out->agent_host = arena_strdup(arena, pg_get_text(rows, 0, 3));
    out->agent_pid = pg_get_int(rows, 0, 4);
    out->agent_version = arena_strdup(arena, pg_get_text(rows, 0, 5));
    out->slot = (struct slot_terms){arena_strdup(arena, pg_get_text(rows, 0, 12)),
                                    arena_strdup(arena, pg_get_text(rows, 0, 13)),
                                    pg_get_int(rows, 0, 14), pg_get_int(rows, 0, 15)};
    out->inspection.checkpoint.gauges = (struct gauges){
        .changes = (uint64_t)pg_get_int(rows, 0, 6),
        .window = {pg_get_int(rows, 0, 7), pg_get_int(rows, 0, 8), pg_get_int(rows, 0, 9),
                   pg_get_int(rows, 0, 10)},
        .waiting_for = mem_strdup(pg_get_text(rows, 0, 11)),
    };
    PQclear(rows);
    return true;
}

/* In the snapshot, and so in the order, of the checkpoint's tables. */
static bool read_table_lags(struct sink_conn *conn, struct arena *arena, struct observation *out,
                            struct error *err)
{
    /* clang-format off */
    pg_send(conn->pg,
            "SELECT state = 'streaming', " AGE("coalesce(fresh_at, added_at)")
            " FROM _tailrace.tables WHERE stream = $1 ORDER BY table_id",
            PG_PARAMS(conn_stream(conn)));
    /* clang-format on */
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    out->table_lag_ms = arena_new(arena, (size_t)PQntuples(rows) + 1, sizeof *out->table_lag_ms);
    for (int i = 0; i < PQntuples(rows); i++)
        out->table_lag_ms[i] = pg_get_int(rows, i, 0) ? out->lag_ms : pg_get_int(rows, i, 1);
    PQclear(rows);
    return true;
}

static bool observe(struct sink_conn *conn, const char *stream, struct arena *arena,
                    struct observation *out, struct error *err)
{
    const struct sink_options *own = conn->options;
    struct sink_options asked = *own;
    asked.stream = stream;
    conn->options = &asked;
    *out = (struct observation){.lag_ms = UNKNOWN, .silent_ms = UNKNOWN, .elected_ms = UNKNOWN};
    begin_report(conn);
    bool ok = stream_read(conn, &out->inspection, err) &&
              (!out->inspection.exists ||
               (read_gauges(conn, arena, out, err) && read_table_lags(conn, arena, out, err)));
    ok = end_report(conn, ok, err);
    conn->options = own;
    if (!ok)
        checkpoint_free(&out->inspection.checkpoint);
    return ok;
}

/* A view depends on what it reads through its rewrite rule. Tables can have rules too. */
static bool list_views(struct sink_conn *conn, const uint64_t *table_ids, size_t table_count,
                       struct arena *arena, const char ***names, size_t *count, struct error *err)
{
    *count = 0;
    begin_report(conn);
    pg_send(conn->pg,
            "WITH RECURSIVE readers (oid) AS ("
            "  SELECT relation::oid FROM _tailrace.targets"
            "  WHERE stream = $1 AND table_id = ANY ($2::int8[])"
            "  UNION SELECT ev_class FROM readers JOIN pg_depend ON refobjid = readers.oid"
            "   AND refclassid = 'pg_class'::regclass AND classid = 'pg_rewrite'::regclass"
            "  JOIN pg_rewrite AS r ON r.oid = objid AND ev_type = '1')"
            " SELECT quote_ident(nspname) || '.' || quote_ident(relname)"
            " FROM readers JOIN pg_class AS c USING (oid)"
            " JOIN pg_namespace AS n ON n.oid = relnamespace"
            " WHERE relkind IN ('v', 'm') ORDER BY nspname, relname",
            PG_PARAMS(conn_stream(conn), conn_numbers(conn, table_ids, table_count)));
    return end_report(conn, fetch_names(conn, arena, names, count, err), err);
}

const struct sink_report_ops warehouse_report_ops = {
    .streams = list_streams,
    .observe = observe,
    .blocker = blocker_find,
    .views = list_views,
};
