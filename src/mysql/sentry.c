/* DDL waits for every open read of its table, and every later statement on the table waits for the
 * DDL. So do LOCK TABLES ... WRITE and FLUSH TABLES. Seeing such a waiter takes the PROCESS
 * privilege, but anyone can feel it: an empty SELECT of the table queues like the rest.
 *
 * An account may see and kill its own sessions. Their ids cannot pass to others meanwhile, since
 * each is read after the sentry has connected, and the sentry never connects again. */
#include "mysql/sentry.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "mysql/beside.h"

enum {
    PAUSE_MS = 200,
    /* One slow probe may only mean a busy server, and a read that gives way can lose hours. */
    BLOCKED_PROBES = 3,
    REQUEST_MS = 350, /* the server's own limit cannot be under a second */
    SQL_BYTES = 128,
    CODE_INTERRUPTED = 1317,
    CODE_MARIADB_TIMEOUT = 1969,
    CODE_TIMEOUT = 3024,
};

static const char session_settings[] = "SET lock_wait_timeout = 1"
                                       " /*!50708 , max_execution_time = 100 */"
                                       " /*M!100101 , max_statement_time = 0.1 */";

/* A session that has ended by itself is as good, and a lost connection shows at the next probe. */
static void kill_session(struct sentry *sentry, uint64_t id)
{
    char sql[SQL_BYTES];
    struct error ignored;
    (void)snprintf(sql, sizeof sql, "KILL %" PRIu64, id);
    (void)!client_execute(sentry->client, sql, &ignored);
}

/* A request that is only slow, or far away, is left to finish. */
static void cut_waiting_request(struct sentry *sentry)
{
    int64_t due_ms = sentry->request_due_ms;
    if (!due_ms || clock_monotonic_ms() < due_ms)
        return;
    uint64_t id = sentry->locker_id;
    char sql[SQL_BYTES];
    (void)snprintf(sql, sizeof sql,
                   "SELECT 1 FROM information_schema.processlist"
                   " WHERE id = %" PRIu64 " AND state LIKE 'Waiting for%%'",
                   id);
    struct arena arena = {0};
    struct result waiting;
    struct error ignored;
    if (client_query(sentry->client, sql, &arena, &waiting, &ignored) && waiting.row_count) {
        sentry->request_cut = true;
        kill_session(sentry, id);
    }
    arena_free(&arena);
}

static void give_way(struct sentry *sentry)
{
    error_set(&sentry->alarm, ERROR_BUSY, "it gave way to DDL, a lock or a flush of the table");
    sentry->alarmed = true;
    kill_session(sentry, sentry->reader_id);
    if (sentry->locker_id)
        kill_session(sentry, sentry->locker_id);
}

/* Whether the probe had to queue. Other refusals, as of a missing table, are for the reader. */
static bool probe_queues(struct sentry *sentry)
{
    struct error err;
    if (client_execute(sentry->client, buffer_text(&sentry->probe), &err))
        return false;
    unsigned code = client_errno(sentry->client);
    if (err.kind == ERROR_BUSY || code == CODE_TIMEOUT || code == CODE_MARIADB_TIMEOUT ||
        code == CODE_INTERRUPTED)
        return true;
    if (err.kind == ERROR_RETRY) {
        error_context(&err, "cannot watch for waiting DDL");
        sentry->alarm = err;
        sentry->alarmed = true;
    }
    return false;
}

static void *stand_watch(void *context)
{
    struct sentry *sentry = context;
    unsigned blocked = 0;
    while (!sentry->alarmed && stop_sleep(sentry->stop, blocked ? 0 : PAUSE_MS)) {
        cut_waiting_request(sentry);
        blocked = probe_queues(sentry) ? blocked + 1 : 0;
        if (blocked == BLOCKED_PROBES)
            give_way(sentry);
    }
    return NULL;
}

static void stop_watching(struct sentry *sentry)
{
    if (!sentry->stop)
        return;
    thread_end(sentry->thread, sentry->stop);
    sentry->stop = NULL;
}

bool sentry_watch(struct sentry *sentry, struct source_conn *conn, struct table_name name,
                  struct error *err)
{
    stop_watching(sentry);
    if (!sentry->client)
        sentry->client = beside_open(conn, session_settings, err);
    if (!sentry->client || !sentry_check(sentry, err) ||
        (!sentry->reader_id && !beside_session_id(conn->client, &sentry->reader_id, err)))
        return false;
    /* The function keeps a query cache from answering. HIGH_PRIORITY passes MyISAM's writers, who
     * wait for any read. */
    sentry->probe.size = 0;
    buffer_add_text(&sentry->probe, "SELECT HIGH_PRIORITY CONNECTION_ID() FROM ");
    sql_add_table(&sentry->probe, name);
    buffer_add_text(&sentry->probe, " LIMIT 0");
    sentry->stop = stop_new(conn->stop);
    sentry->thread = thread_start("sentry", stand_watch, sentry);
    return true;
}

bool sentry_check(const struct sentry *sentry, struct error *err)
{
    if (!sentry->alarmed)
        return true;
    *err = sentry->alarm;
    return false;
}

bool sentry_end(struct sentry *sentry, bool ok, struct error *err)
{
    stop_watching(sentry);
    return sentry_check(sentry, err) && ok;
}

void sentry_begin_request(struct sentry *sentry, uint64_t locker_id)
{
    sentry->locker_id = locker_id;
    sentry->request_cut = false;
    sentry->request_due_ms = clock_monotonic_ms() + REQUEST_MS;
}

bool sentry_end_request(struct sentry *sentry)
{
    sentry->request_due_ms = 0;
    return sentry->request_cut;
}

void sentry_free(struct sentry *sentry)
{
    stop_watching(sentry);
    client_close(sentry->client);
    buffer_free(&sentry->probe);
}
