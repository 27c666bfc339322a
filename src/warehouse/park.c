#include "warehouse/park.h"

#include "warehouse/apply.h"
#include "warehouse/cascade.h"

enum {
    FETCH_BYTES = 2 * 1024 * 1024,
};

bool park_store(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                struct span bytes, struct error *err)
{
    conn_begin(conn);
    pg_send(
        conn->pg, "INSERT INTO _tailrace.parked (stream, epochs, bytes) VALUES ($1, $2, $3)",
        PG_PARAMS(conn_stream(conn), conn_numbers(conn, epochs, epoch_count), pg_binary(bytes)));
    arena_reset(&conn->scratch);
    return conn_wait(conn, err);
}

/* The chunks after `last_id` that start within FETCH_BYTES. */
static PGresult *fetch_chunks(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                              int64_t last_id, struct error *err)
{
    pg_send(conn->pg,
            "SELECT id, bytes FROM (SELECT id, bytes,"
            "  sum(length(bytes)) OVER (ORDER BY id) - length(bytes) AS start"
            "  FROM _tailrace.parked WHERE stream = $1 AND id > $2 AND epochs && $3::int8[]"
            "  ORDER BY id LIMIT 256) AS chunks WHERE start < $4 ORDER BY id",
            PG_PARAMS(conn_stream(conn), pg_int(last_id), conn_numbers(conn, epochs, epoch_count),
                      pg_int(FETCH_BYTES)));
    arena_reset(&conn->scratch);
    return conn_fetch(conn, err);
}

/* The lock is tried first, so that a try that fails reads nothing. */
bool park_resume(struct sink_conn *conn, uint32_t table_id, struct error *err)
{
    const char *relation = NULL;
    conn_begin(conn);
    conn->resuming = true;
    conn_set_lock_timeout(conn, NULL);
    if (!apply_layout(conn, table_id, &relation, err))
        return false;
    pg_send_for(conn->pg, table_id,
                arena_printf(&conn->scratch, "LOCK ONLY %s IN ROW EXCLUSIVE MODE", relation),
                PG_NO_PARAMS);
    return conn_wait(conn, err);
}

static bool write_replayed(struct sink_conn *conn, struct error *err)
{
    if (!cascade_drain(conn, err))
        return false;
    apply_flush(conn);
    return conn_wait(conn, err);
}

bool park_replay(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                 parked_consumer *consume, void *context, struct error *err)
{
    conn_begin(conn);
    for (int64_t last_id = 0;;) {
        PGresult *rows = fetch_chunks(conn, epochs, epoch_count, last_id, err);
        if (!rows)
            return false;
        int count = PQntuples(rows);
        bool ok = true;
        for (int i = 0; ok && i < count; i++) {
            last_id = pg_get_int(rows, i, 0);
            ok = consume(context, pg_get_bytes(rows, i, 1), err);
        }
        PQclear(rows);
        if (!ok || count == 0)
            return ok && (!conn->resuming || write_replayed(conn, err));
    }
}

void park_sweep(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count)
{
    pg_send(conn->pg, "DELETE FROM _tailrace.parked WHERE stream = $1 AND NOT epochs && $2::int8[]",
            PG_PARAMS(conn_stream(conn), conn_numbers(conn, epochs, epoch_count)));
}
