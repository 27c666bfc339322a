/* A pause moves the stream's sequence on, so the compare-and-set that every commit makes anyway
 * refuses the agent's next one. The agent then stops its threads and asks for the checkpoint again,
 * which clears `working`: that is the answer for which `pause` waits. */
#include "warehouse/control.h"

#include "warehouse/election.h"
#include "warehouse/shadow.h"
#include "warehouse/state.h"
#include "warehouse/trail.h"

static bool record_request(struct sink_conn *conn, uint32_t table_id, struct error *err)
{
    pg_send(conn->pg,
            "WITH asked AS (INSERT INTO _tailrace.requests (stream, table_id)"
            "  SELECT stream, table_id FROM _tailrace.tables WHERE stream = $1 AND table_id = $2)"
            " SELECT source_db, source_table FROM _tailrace.tables"
            " WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    if (PQntuples(rows))
        trail_record(conn, &(struct trail_entry){
                               .event = TRAIL_RESNAPSHOT,
                               .table = {pg_get_text(rows, 0, 0), pg_get_text(rows, 0, 1)}});
    PQclear(rows);
    return true;
}

bool control_request(struct sink_conn *conn, const struct request *requests, size_t count,
                     struct error *err)
{
    conn_begin(conn);
    for (size_t i = 0; i < count; i++)
        if (!record_request(conn, requests[i].table_id, err))
            return false;
    return conn_commit(conn, err);
}

static bool look(struct sink_conn *conn, struct control_state *out, struct error *err)
{
    *out = (struct control_state){0};
    bool has_state = false;
    if (!state_exists(conn, &has_state, err))
        return false;
    if (!has_state)
        return true;
    pg_send(conn->pg,
            "SELECT paused_at IS NOT NULL, working FROM _tailrace.streams WHERE stream = $1",
            PG_PARAMS(conn_stream(conn)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    out->exists = PQntuples(rows) > 0;
    out->paused = out->exists && pg_get_int(rows, 0, 0);
    bool working = out->exists && pg_get_int(rows, 0, 1);
    PQclear(rows);
    bool loading = false;
    if (!election_is_held(conn, &out->running, err) ||
        (out->paused && !election_has_loaders(conn, &loading, err)))
        return false;
    out->obeyed = !loading && (!out->running || working != out->paused);
    return true;
}

static bool set_paused(struct sink_conn *conn, bool paused, bool *changed, struct error *err)
{
    int64_t updated = 0;
    conn_begin(conn);
    if (!conn_fetch_int(conn,
                        paused ? "UPDATE _tailrace.streams SET paused_at = clock_timestamp(),"
                                 " sequence = sequence + 1"
                                 " WHERE stream = $1 AND paused_at IS NULL RETURNING 1"
                               : "UPDATE _tailrace.streams SET paused_at = NULL"
                                 " WHERE stream = $1 AND paused_at IS NOT NULL RETURNING 1",
                        PG_PARAMS(conn_stream(conn)), &updated, err))
        return false;
    *changed = updated;
    if (updated)
        trail_record(conn, &(struct trail_entry){.event = paused ? TRAIL_PAUSE : TRAIL_RESUME});
    return conn_commit(conn, err);
}

static bool measure(struct sink_conn *conn, struct remains *out, struct error *err)
{
    pg_send(conn->pg,
            "SELECT (SELECT count(*) FROM _tailrace.targets JOIN pg_class ON oid = relation"
            "  WHERE stream = $1), (SELECT count(*) FROM _tailrace.copies WHERE stream = $1),"
            " (SELECT sum(length(bytes)) FROM _tailrace.parked WHERE stream = $1)",
            PG_PARAMS(conn_stream(conn)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    *out = (struct remains){.kept_tables = (uint64_t)pg_get_int(rows, 0, 0),
                            .copies = (uint64_t)pg_get_int(rows, 0, 1),
                            .parked_bytes = (uint64_t)pg_get_int(rows, 0, 2)};
    PQclear(rows);
    return true;
}

static bool remove_copies(struct sink_conn *conn, struct error *err)
{
    pg_send(conn->pg, "SELECT epoch FROM _tailrace.copies WHERE stream = $1",
            PG_PARAMS(conn_stream(conn)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    for (int i = 0; i < PQntuples(rows); i++)
        shadow_remove(conn, (uint64_t)pg_get_int(rows, i, 0));
    PQclear(rows);
    return true;
}

/* Two things outlast the stream, for a later one of its name: which tables it made, and its
 * counters, so that versions in those tables go on rising. */
static bool drop(struct sink_conn *conn, struct error *err)
{
    static const char *const statements[] = {
        "DELETE FROM _tailrace.parked WHERE stream = $1",
        "DELETE FROM _tailrace.requests WHERE stream = $1",
        "DELETE FROM _tailrace.tables WHERE stream = $1",
        ("DELETE FROM _tailrace.targets WHERE stream = $1"
         " AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)"),
        "UPDATE _tailrace.targets SET table_id = NULL WHERE stream = $1",
        ("INSERT INTO _tailrace.cleanups (stream, slot, server, position)"
         " SELECT stream, slot, slot_server, position FROM _tailrace.streams"
         " WHERE stream = $1 AND slot IS NOT NULL"),
        ("WITH gone AS (DELETE FROM _tailrace.streams WHERE stream = $1 RETURNING *)"
         " INSERT INTO _tailrace.former_streams SELECT stream, version, last_id FROM gone"
         " ON CONFLICT (stream) DO UPDATE"
         " SET version = excluded.version, last_id = excluded.last_id"),
    };
    if (!election_try(conn, err))
        return false;
    conn_begin(conn);
    if (!remove_copies(conn, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        pg_send(conn->pg, statements[i], PG_PARAMS(conn_stream(conn)));
    trail_record(conn, &(struct trail_entry){.event = TRAIL_DROP_STREAM});
    return conn_commit(conn, err);
}

const struct sink_control_ops warehouse_control_ops = {
    .record = trail_record,
    .look = look,
    .set_paused = set_paused,
    .measure = measure,
    .drop = drop,
};
