#include "warehouse/shadow.h"

#include <inttypes.h>
#include <xxhash.h>

const char *shadow_name(struct sink_conn *conn, uint64_t epoch)
{
    return arena_printf(&conn->scratch, "_cdc_copy_%016" PRIx64 "_%" PRIu64, conn_stream_hash(conn),
                        epoch);
}

const char *shadow_relation(struct sink_conn *conn, uint64_t epoch)
{
    return arena_printf(&conn->scratch, "_tailrace.%s", shadow_name(conn, epoch));
}

const char *shadow_difference(struct sink_conn *conn, uint64_t epoch)
{
    return arena_printf(&conn->scratch, "%s_diff", shadow_relation(conn, epoch));
}

const char *shadow_key_name(struct sink_conn *conn, uint64_t epoch, const struct copy *copy)
{
    const char *name = shadow_name(conn, epoch);
    return arena_printf(&conn->scratch, "_cdc_key_%016" PRIx64,
                        (uint64_t)XXH64(name, strlen(name), (uint64_t)copy->version));
}

void shadow_remove(struct sink_conn *conn, uint64_t epoch)
{
    struct pg_params params = PG_PARAMS(conn_stream(conn), pg_int((int64_t)epoch));
    pg_send(conn->pg,
            arena_printf(&conn->scratch, "DROP TABLE IF EXISTS %s, %s",
                         shadow_relation(conn, epoch), shadow_difference(conn, epoch)),
            PG_NO_PARAMS);
    pg_send(conn->pg, "DELETE FROM _tailrace.ranges WHERE stream = $1 AND epoch = $2", params);
    pg_send(conn->pg, "DELETE FROM _tailrace.copies WHERE stream = $1 AND epoch = $2", params);
}

static bool remove_unless_locked(struct sink_conn *conn, uint64_t epoch, struct error *err)
{
    pg_send(conn->pg, "SAVEPOINT sweep", PG_NO_PARAMS);
    conn_set_lock_timeout(conn, "20ms");
    shadow_remove(conn, epoch);
    conn_set_lock_timeout(conn, NULL);
    if (!conn_wait(conn, err)) {
        if (!pg_failed_with(conn->pg, "55P03"))
            return false;
        pg_send(conn->pg, "ROLLBACK TO sweep", PG_NO_PARAMS);
    }
    pg_send(conn->pg, "RELEASE sweep", PG_NO_PARAMS);
    return conn_wait(conn, err);
}

bool shadow_sweep(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                  struct error *err)
{
    pg_send(conn->pg,
            "SELECT epoch FROM _tailrace.copies WHERE stream = $1 AND epoch <> ALL ($2::int8[])",
            PG_PARAMS(conn_stream(conn), conn_numbers(conn, epochs, epoch_count)));
    PGresult *rows = conn_fetch(conn, err);
    bool ok = rows != NULL;
    for (int i = 0; ok && i < PQntuples(rows); i++)
        ok = remove_unless_locked(conn, (uint64_t)pg_get_int(rows, i, 0), err);
    PQclear(rows);
    return ok;
}
