#include "mysql/locker.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "mysql/beside.h"
#include "mysql/flush_gate.h"
#include "mysql/refusal.h"

enum {
    DENIAL_MS = 10000,
    SCAN_WAIT_MS = 5000,
    MAX_IDLE_MS = 2000, /* well within the session's wait_timeout */
};

/* wait_timeout frees the lock if this process freezes or is cut off. Without autocommit, InnoDB
 * takes its own table lock as well, which on 5.7 is all that a cascade or a detached XA
 * transaction respects. */
static const char session_settings[] = "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1,"
                                       " wait_timeout = 5, autocommit = 0, innodb_table_locks = 1";

void locker_disconnect(struct locker *locker)
{
    client_close(locker->client);
    locker->client = NULL;
    locker->held = false;
}

void locker_free(struct locker *locker)
{
    locker_disconnect(locker);
    free(locker->denied_db);
}

static bool connect_beside(struct locker *locker, struct source_conn *conn, struct error *err)
{
    if (locker->client && clock_monotonic_ms() - locker->used_ms < MAX_IDLE_MS)
        return true;
    locker_disconnect(locker);
    locker->client = beside_open(conn, session_settings, err);
    return locker->client && beside_session_id(locker->client, &locker->session_id, err);
}

/* New writers can queue behind a request that waits. */
static bool request(struct locker *locker, struct sentry *sentry, const char *sql,
                    struct error *err)
{
    sentry_begin_request(sentry, locker->session_id);
    bool ok = client_execute(locker->client, sql, err);
    if (sentry_end_request(sentry))
        return error_set(err, ERROR_BUSY, "a transaction, a query or another lock is in the way");
    return ok;
}

static bool lock_table(struct locker *locker, struct sentry *sentry, struct table_name name,
                       struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "LOCK TABLES ");
    sql_add_table(&sql, name);
    buffer_add_text(&sql, " READ");
    bool ok = request(locker, sentry, buffer_text(&sql), err);
    buffer_free(&sql);
    return ok;
}

static bool lock_server(struct locker *locker, struct source_conn *conn, struct sentry *sentry,
                        struct error *err)
{
    struct flush_gate *gate = conn->source->gate;
    if (!flush_gate_enter_flush(gate, SCAN_WAIT_MS))
        return error_set(err, ERROR_BUSY, "the global lock waits for another table's copy");
    bool ok = connect_beside(locker, conn, err) &&
              request(locker, sentry, "FLUSH TABLES WITH READ LOCK", err);
    flush_gate_leave(gate);
    return ok;
}

static void explain_denial(struct source_conn *conn, enum lock_mode mode, const char *db,
                           struct error *err)
{
    struct buffer object = {0};
    if (mode == LOCK_TABLES)
        buffer_add_quoted(&object, db, '`');
    buffer_add_text(&object, mode == LOCK_TABLES ? ".*" : "*.*");
    err->kind = ERROR_TABLE;
    refusal_hint_grant(conn->client, mode == LOCK_TABLES ? "LOCK TABLES" : "RELOAD",
                       buffer_text(&object), err);
    buffer_free(&object);
}

bool locker_take(struct locker *locker, struct source_conn *conn, struct sentry *sentry,
                 enum lock_mode mode, struct table_name name, struct error *err)
{
    if (!locker->denied_db || strcmp(locker->denied_db, name.db) != 0) {
        mem_replace(&locker->denied_db, name.db);
        locker->tables.until_ms = 0;
    }
    struct denial *denial = mode == LOCK_TABLES ? &locker->tables : &locker->global;
    if (clock_monotonic_ms() < denial->until_ms) {
        *err = denial->error;
        return false;
    }
    locker->held = mode == LOCK_TABLES
                       ? connect_beside(locker, conn, err) && lock_table(locker, sentry, name, err)
                       : lock_server(locker, conn, sentry, err);
    if (locker->held)
        return true;

    /* A FLUSH TABLES WITH READ LOCK that times out keeps its lock. */
    bool refused = locker->client && err->kind == ERROR_SETUP;
    locker_disconnect(locker);
    error_context(err, "cannot lock %s", mode == LOCK_TABLES ? "the table" : "the server");
    if (refused) {
        explain_denial(conn, mode, name.db, err);
        *denial = (struct denial){clock_monotonic_ms() + DENIAL_MS, *err};
    }
    return false;
}

bool locker_release(struct locker *locker, struct error *err)
{
    if (!locker->held)
        return true;
    locker->held = false;
    if (client_execute(locker->client, "UNLOCK TABLES", err)) {
        locker->used_ms = clock_monotonic_ms();
        return true;
    }
    locker_disconnect(locker);
    return error_context(err, "the copy's lock was lost");
}
