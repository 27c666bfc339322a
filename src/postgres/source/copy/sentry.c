#include "postgres/source/copy/sentry.h"

#include "base/log.h"

enum {
    LOOK_EVERY_MS = 200,
};

/* A cancel would not reach a session that is idle, or that waits for us to take its rows. A lock
 * that the session only asks for is no concern here: that has a time-out. */
static const char GIVE_WAY_SQL[] =
    "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE locktype = 'relation')"
    " SELECT pg_terminate_backend($1::int) WHERE EXISTS ("
    "  SELECT FROM locks AS held JOIN locks AS wanted USING (database, relation)"
    "  WHERE held.pid = $1 AND held.granted AND NOT wanted.granted"
    "  AND wanted.mode = 'AccessExclusiveLock'"
    "  AND wanted.waitstart < clock_timestamp() - interval '0.4 s')";

static bool look(struct pgs_sentry *sentry, struct error *err)
{
    if (!sentry->pg) {
        if (!(sentry->pg = pg_open(&sentry->conn->source->pg, sentry->conn->stop, err)))
            return false;
        /* Only the role that logged in may end its sessions. */
        pg_send(sentry->pg, "SET ROLE NONE", PG_NO_PARAMS);
    }
    pg_send(sentry->pg, GIVE_WAY_SQL, PG_PARAMS(pg_int(sentry->pid)));
    PGresult *rows = pg_fetch(sentry->pg, err);
    if (!rows)
        return false;
    sentry->fired = PQntuples(rows) > 0;
    PQclear(rows);
    return true;
}

static void *keep_watch(void *context)
{
    struct pgs_sentry *sentry = context;
    while (!sentry->fired && stop_sleep(sentry->ended, LOOK_EVERY_MS)) {
        struct error err;
        if (look(sentry, &err))
            continue;
        pg_close(sentry->pg);
        sentry->pg = NULL;
        if (!sentry->warned && !stop_is_raised(sentry->ended))
            log_warn("cannot see whether DDL waits for a read of the source: %s", err.message);
        sentry->warned = true;
    }
    return NULL;
}

void pgs_sentry_watch(struct pgs_sentry *sentry, struct source_conn *conn)
{
    if (sentry->ended)
        return;
    sentry->conn = conn;
    sentry->pid = pg_pid(conn->pg);
    sentry->ended = stop_new(conn->stop);
    sentry->thread = thread_start("sentry", keep_watch, sentry);
}

static void rest(struct pgs_sentry *sentry)
{
    if (!sentry->ended)
        return;
    thread_end(sentry->thread, sentry->ended);
    sentry->ended = NULL;
}

bool pgs_sentry_end(struct pgs_sentry *sentry, bool ok, struct error *err)
{
    rest(sentry);
    if (!sentry->fired)
        return ok;
    error_set(err, ERROR_BUSY, "the read gave way to a statement that needs the table to itself");
    return error_detail(err, "DDL, TRUNCATE or LOCK TABLE was waiting for it at the source.");
}

void pgs_sentry_free(struct pgs_sentry *sentry)
{
    rest(sentry);
    pg_close(sentry->pg);
}
