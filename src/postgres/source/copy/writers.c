/* A transaction keeps its locks until after it has become visible. Writers are known by their
 * transaction ids, which outlast PREPARE TRANSACTION; one that has none has written nothing. */
#include "postgres/source/copy/writers.h"

#include "base/clock.h"

enum {
    FIRST_POLL_MS = 2,
    MAX_POLL_MS = 200,
    FIRST_PATIENCE_MS = 2000,
    MAX_DOUBLINGS = 5,
};

/* The granted locks, and those of them that are on the table. pg_partition_tree() would wait. */
#define WITH_LOCKS                                                          \
    "WITH RECURSIVE tree (oid) AS (SELECT $1::oid UNION ALL"                \
    "  SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid"  \
    "  JOIN pg_class AS child ON child.oid = inhrelid AND relispartition)," \
    " locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted),"        \
    " held AS (SELECT locks.* FROM locks JOIN tree ON tree.oid = relation"  \
    "  WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()))"

static const char WRITERS_SQL[] = WITH_LOCKS
    " SELECT array_agg(transactionid)::text FROM locks"
    " WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND virtualtransaction IN ("
    "  SELECT virtualtransaction FROM held"
    "  WHERE mode IN ('RowExclusiveLock', 'AccessExclusiveLock'))";

static const char MAINTAINER_SQL[] = WITH_LOCKS
    " SELECT pid FROM held"
    " WHERE mode IN ('ShareUpdateExclusiveLock', 'ShareRowExclusiveLock', 'ExclusiveLock') LIMIT 1";

static const char STILL_OPEN_SQL[] =
    "SELECT pid FROM pg_locks WHERE granted AND mode = 'ExclusiveLock'"
    " AND transactionid = ANY ($1::text::xid[]) LIMIT 1";

static bool hint_at(int64_t pid, struct error *err)
{
    if (!pid)
        return error_hint(err, "It is prepared. Find it in pg_prepared_xacts at the source, and "
                               "commit it or roll it back.");
    return error_hint(err, "Let it end. Its pid in pg_stat_activity at the source is %jd.",
                      (intmax_t)pid);
}

static void pause_after(struct source_conn *conn, int64_t waited_ms)
{
    int64_t pause_ms = FIRST_POLL_MS + waited_ms / 4;
    stop_sleep(conn->stop, pause_ms < MAX_POLL_MS ? pause_ms : MAX_POLL_MS);
}

static bool await_ends(struct source_conn *conn, const char *xids, int64_t patience_ms,
                       struct error *err)
{
    for (int64_t started_ms = clock_monotonic_ms();;) {
        pg_send(conn->pg, STILL_OPEN_SQL, PG_PARAMS(pg_text(xids)));
        PGresult *rows = pg_fetch(conn->pg, err);
        if (!rows)
            return false;
        bool open = PQntuples(rows) > 0;
        int64_t pid = open ? pg_get_int(rows, 0, 0) : 0;
        PQclear(rows);
        int64_t waited_ms = clock_monotonic_ms() - started_ms;
        if (!open)
            return true;
        if (waited_ms >= patience_ms) {
            error_set(err, ERROR_BUSY, "a transaction that has written to the table is still open");
            return hint_at(pid, err);
        }
        pause_after(conn, waited_ms);
    }
}

/* Waiting occupies a worker, so patience grows only while no other table is getting anywhere. */
bool pgs_writers_outwait(struct source_conn *conn, uint32_t oid, struct error *err)
{
    pg_send(conn->pg, WRITERS_SQL, PG_PARAMS(pg_int(oid)));
    PGresult *rows = pg_fetch(conn->pg, err);
    if (!rows)
        return false;
    const char *xids = pg_get_text(rows, 0, 0);
    unsigned doublings = conn->source->vain_waits;
    if (doublings > MAX_DOUBLINGS)
        doublings = MAX_DOUBLINGS;
    bool ok = !xids || await_ends(conn, xids, (int64_t)FIRST_PATIENCE_MS << doublings, err);
    conn->source->vain_waits = ok ? 0 : doublings + 1;
    PQclear(rows);
    return ok;
}

bool pgs_writers_await_lull(struct source_conn *conn, uint32_t oid, struct error *err)
{
    if (!pgs_writers_outwait(conn, oid, err))
        return false;
    pg_send(conn->pg, MAINTAINER_SQL, PG_PARAMS(pg_int(oid)));
    PGresult *rows = pg_fetch(conn->pg, err);
    if (!rows)
        return false;
    bool held = PQntuples(rows) > 0;
    if (held) {
        error_set(err, ERROR_BUSY, "VACUUM, DDL or LOCK TABLE holds the table");
        hint_at(pg_get_int(rows, 0, 0), err);
    }
    PQclear(rows);
    return !held;
}

/* The empty commit has the server flush WAL that ends in no commit, as in pgs_head. */
bool pgs_writers_await_flush(struct source_conn *conn, uint64_t lsn, struct error *err)
{
    int64_t started_ms = clock_monotonic_ms();
    for (bool first = true;; first = false) {
        pg_send(conn->pg,
                "SELECT flushed, CASE WHEN $2 = 1 AND flushed < $1::text::pg_lsn"
                " THEN pg_current_xact_id() END FROM pg_current_wal_flush_lsn() AS flushed",
                PG_PARAMS(pg_text(pgs_lsn_text(lsn).text), pg_int(first)));
        int64_t flushed;
        if (!pg_fetch_int(conn->pg, &flushed, err))
            return false;
        if ((uint64_t)flushed >= lsn)
            return true;
        int64_t waited_ms = clock_monotonic_ms() - started_ms;
        if (waited_ms >= conn->source->options->timeout_ms)
            return error_set(err, ERROR_RETRY, "the source does not flush its WAL");
        pause_after(conn, waited_ms);
    }
}
