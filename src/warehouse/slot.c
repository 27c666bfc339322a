#include "warehouse/slot.h"

#include "warehouse/state.h"
#include "warehouse/trail.h"

/* The row's lock keeps a resume, and another agent's call, out until the request is stored. */
static bool give_up(struct sink_conn *conn, const char *why, bool *stored, struct error *err)
{
    int64_t paused = 0;
    int64_t added = 0;
    conn_begin(conn);
    if (!conn_fetch_int(conn,
                        "SELECT 1 FROM _tailrace.streams"
                        " WHERE stream = $1 AND paused_at IS NOT NULL FOR UPDATE",
                        PG_PARAMS(conn_stream(conn)), &paused, err))
        return false;
    if (paused &&
        !conn_fetch_int(conn,
                        "INSERT INTO _tailrace.requests (stream, table_id)"
                        " SELECT $1::text, $2::int8 EXCEPT SELECT stream, table_id"
                        " FROM _tailrace.requests RETURNING 1",
                        PG_PARAMS(conn_stream(conn), pg_int(REQUEST_AFRESH)), &added, err))
        return false;
    if (added)
        trail_record(conn, &(struct trail_entry){.event = TRAIL_SLOT_DROPPED, .detail = why});
    *stored = paused;
    return conn_commit(conn, err);
}

static bool list(struct sink_conn *conn, struct arena *arena, struct cleanup **out, size_t *count,
                 struct error *err)
{
    bool exists = false;
    *count = 0;
    if (!state_exists(conn, &exists, err))
        return false;
    if (!exists)
        return true;
    pg_send(conn->pg,
            "SELECT id, stream, slot, server, position, (extract(epoch FROM since) * 1e6)::int8,"
            " attempts, (extract(epoch FROM tried_at) * 1e6)::int8, reason, in_use"
            " FROM _tailrace.cleanups ORDER BY id DESC",
            PG_NO_PARAMS);
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    *count = (size_t)PQntuples(rows);
    *out = arena_new(arena, *count + 1, sizeof **out);
    for (int i = 0; i < PQntuples(rows); i++)
        (*out)[i] = (struct cleanup){
            .id = pg_get_int(rows, i, 0),
            .stream = arena_strdup(arena, pg_get_text(rows, i, 1)),
            .slot = arena_strdup(arena, pg_get_text(rows, i, 2)),
            .server = arena_strdup(arena, pg_get_text(rows, i, 3)),
            .position = arena_strdup(arena, pg_get_text(rows, i, 4)),
            .since_us = pg_get_int(rows, i, 5),
            .attempts = pg_get_int(rows, i, 6),
            .tried_us = pg_get_int(rows, i, 7),
            .reason = arena_strdup(arena, pg_get_text(rows, i, 8)),
            .in_use = pg_get_int(rows, i, 9),
        };
    PQclear(rows);
    return true;
}

static bool park(struct sink_conn *conn, const struct cleanup *cleanup, struct error *err)
{
    conn_begin(conn);
    pg_send(conn->pg,
            "UPDATE _tailrace.cleanups SET attempts = attempts + 1, tried_at = now(), reason = $2,"
            " in_use = $3 = 1 WHERE id = $1",
            PG_PARAMS(pg_int(cleanup->id), pg_text(cleanup->reason), pg_int(cleanup->in_use)));
    return conn_commit(conn, err);
}

static bool finish(struct sink_conn *conn, const struct cleanup *cleanup,
                   const struct trail_entry *entry, struct error *err)
{
    int64_t removed = 0;
    conn_begin(conn);
    if (!conn_fetch_int(conn, "DELETE FROM _tailrace.cleanups WHERE id = $1 RETURNING 1",
                        PG_PARAMS(pg_int(cleanup->id)), &removed, err))
        return false;
    if (removed && entry)
        trail_record_for(conn, cleanup->stream, entry);
    return conn_commit(conn, err);
}

const struct sink_slot_ops warehouse_slot_ops = {
    .give_up = give_up,
    .list = list,
    .park = park,
    .finish = finish,
};
