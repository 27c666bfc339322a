#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/pulse.h"
#include "postgres/connect.h"
#include "postgres/failure.h"
#include "postgres/source/log/replication_private.h"

enum {
    FAILOVER_VERSION = 170000, /* from which standbys can keep a copy of a slot */
    POLL_MS = 50,
    CREATE_QUIET_MS = 2000,
    CREATE_REPORT_MS = 30000,
    /* A slot that is being made holds WAL already. */
    CREATE_LIMIT_MS = 10 * 60 * 1000,
};

static bool has_state(const PGresult *result, const char *sqlstate)
{
    const char *actual = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return actual && strcmp(actual, sqlstate) == 0;
}

/* Decoding sees the catalog as it was, so a publication that was missing then stays so. The others
 * are a WAL file that is gone, text that is not UTF-8, a row of over 1 GB, and damage. */
static bool is_lasting(const PGresult *result, const struct error *err)
{
    return has_state(result, "42704") || has_state(result, "58P01") || has_state(result, "22021") ||
           has_state(result, "22P05") || has_state(result, "54000") || has_state(result, "XX001") ||
           (has_state(result, "XX000") && err->kind != ERROR_RETRY);
}

bool pgs_replication_fail(const struct pgs_replication *replication, PGresult *result,
                          struct error *err)
{
    const struct pg_link *link = &replication->link;
    if (PQresultStatus(result) == PGRES_COMMAND_OK)
        error_set(err, ERROR_RETRY, "the source ended the stream, as it does when it shuts down");
    else if (link->silent || !PQresultErrorField(result, PG_DIAG_SQLSTATE))
        pg_failure_of_link(link->conn, link->silent, err);
    else
        pg_failure_of_statement(result, 0, err);
    if (has_state(result, "53400"))
        error_hint(err, "Drop a slot that is not needed, or raise max_replication_slots.");
    if (has_state(result, "53100"))
        error_hint(err, "Make room on the source's disk, where it holds large transactions.");
    if (has_state(result, "55006"))
        err->kind = ERROR_RETRY;
    if (replication->reporting && is_lasting(result, err)) {
        err->kind = ERROR_GAP;
        err->hint[0] = '\0';
    }
    PQclear(result);
    return false;
}

bool pgs_replication_send(struct pgs_replication *replication, const char *command,
                          struct error *err)
{
    return (PQsendQuery(replication->link.conn, command) && link_flush(&replication->link)) ||
           pgs_replication_fail(replication, NULL, err);
}

/* The last statement's result, which has a row of at least so many columns. */
static PGresult *take_row(struct pgs_replication *replication, int columns, struct error *err)
{
    struct pg_link *link = &replication->link;
    PGresult *last = NULL;
    for (PGresult *next; (next = link_result(link));) {
        PQclear(last);
        last = next;
        if (PQresultStatus(last) != PGRES_TUPLES_OK)
            break;
    }
    if (PQresultStatus(last) == PGRES_TUPLES_OK && PQntuples(last) && PQnfields(last) >= columns)
        return last;
    pgs_replication_fail(replication, last, err);
    return NULL;
}

static PGresult *run(struct pgs_replication *replication, const char *command, int columns,
                     struct error *err)
{
    return pgs_replication_send(replication, command, err) ? take_row(replication, columns, err)
                                                           : NULL;
}

/* The server frees the slot of an agent that has gone silent, also while it is being made. It only
 * checks an SQL_ASCII database's text, and would stop the log at a bad byte, so the follower does.
 */
static bool start_session(struct pgs_replication *replication, struct error *err)
{
    char *sql = mem_printf(
        "%s; SELECT set_config(name, wanted, false) FROM (VALUES ('statement_timeout', '0'),"
        " ('lock_timeout', '0'), ('transaction_timeout', '0'), ('idle_session_timeout', '0'),"
        " ('idle_in_transaction_session_timeout', '0'), ('client_min_messages', 'error'),"
        " ('client_encoding', CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE "
        "'UTF8' END),"
        " ('wal_sender_timeout', '%jd'), ('client_connection_check_interval',"
        "  CASE WHEN version() ~* 'windows|visual c|mingw' THEN '0' ELSE '1s' END)"
        ") AS ours (name, wanted) JOIN pg_settings USING (name);"
        " SELECT pg_backend_pid(), (extract(epoch FROM clock_timestamp()) * 1e6)::int8",
        PGS_SESSION_SQL, (intmax_t)replication->link.options.timeout_ms);
    PGresult *row = run(replication, sql, 2, err);
    free(sql);
    if (!row)
        return false;
    replication->link.pid = strtoll(PQgetvalue(row, 0, 0), NULL, 10);
    replication->link.opened_us = strtoll(PQgetvalue(row, 0, 1), NULL, 10);
    PQclear(row);
    return true;
}

static bool check_identity(struct pgs_replication *replication, struct error *err)
{
    PGresult *row = run(replication, "IDENTIFY_SYSTEM", 2, err);
    if (!row)
        return false;
    bool same = strtoull(PQgetvalue(row, 0, 0), NULL, 10) == replication->system &&
                strtoull(PQgetvalue(row, 0, 1), NULL, 10) == replication->timeline;
    PQclear(row);
    return same || error_set(err, ERROR_RETRY, "two connections to the source reached two servers");
}

struct pgs_replication *pgs_replication_open(const struct source_conn *conn, struct error *err)
{
    struct pg_options options = conn->source->pg;
    options.replication = true;
    PGconn *opened = pg_connect(&options, conn->stop, err);
    if (!opened) {
        if (pg_failure_is_refusal(err))
            error_hint(err, "Run `tailrace check-my-server`: a replication connection needs the "
                            "REPLICATION attribute, a free WAL sender, and no pooler between.");
        return NULL;
    }
    struct pgs_replication *replication = mem_new(1, sizeof *replication);
    replication->source = conn->source;
    replication->system = conn->system;
    replication->timeline = conn->timeline;
    replication->companion = dup(pg_socket(conn->pg));
    replication->ticket = stop_watch(conn->stop, PQsocket(opened));
    pthread_mutex_init(&replication->mutex, NULL);
    if ((link_start(&replication->link, opened, &conn->source->pg, conn->stop) ||
         pgs_replication_fail(replication, NULL, err)) &&
        start_session(replication, err) && check_identity(replication, err))
        return replication;
    pgs_replication_close(replication);
    return NULL;
}

void pgs_replication_close(struct pgs_replication *replication)
{
    if (!replication)
        return;
    if (replication->reporting) {
        thread_end(replication->reporter, replication->reporting);
    }
    close(replication->companion);
    PQfreemem(replication->delivered);
    PQfinish(replication->link.conn);
    stop_unwatch(replication->link.stop, replication->ticket);
    pthread_mutex_destroy(&replication->mutex);
    free(replication);
}

bool pgs_replication_fork(struct pgs_replication *replication, uint32_t timeline, uint64_t *lsn,
                          struct error *err)
{
    *lsn = 0;
    if (timeline >= replication->timeline)
        return true;
    char *command = mem_printf("TIMELINE_HISTORY %u", replication->timeline);
    PGresult *row = run(replication, command, 2, err);
    free(command);
    if (!row)
        return false;
    *lsn = pgs_history_fork(PQgetvalue(row, 0, 1), timeline);
    PQclear(row);
    return true;
}

static bool report_wait(const struct pgs_replication *replication, struct source_conn *conn,
                        struct error *err)
{
    pg_send(conn->pg, "SELECT (pg_blocking_pids($1::int))[1]",
            PG_PARAMS(pg_int(replication->link.pid)));
    int64_t pid;
    if (!pg_fetch_int(conn->pg, &pid, err))
        return false;
    const char *slot = replication->source->names.slot;
    if (pid)
        log_warn("making the slot %s waits for the open transaction of the source's process %jd",
                 slot, (intmax_t)pid);
    else
        log_warn("making the slot %s waits for the source's open or prepared transactions", slot);
    return true;
}

static bool await_slot(struct pgs_replication *replication, struct source_conn *conn,
                       struct error *err)
{
    PGconn *server = replication->link.conn;
    int64_t began_ms = clock_monotonic_ms();
    int64_t report_ms = began_ms + CREATE_QUIET_MS;
    while (PQconsumeInput(server) && PQisBusy(server)) {
        pulse_beat();
        (void)poll(&(struct pollfd){.fd = PQsocket(server), .events = POLLIN}, 1, POLL_MS);
        int64_t now_ms = clock_monotonic_ms();
        if (now_ms - began_ms >= CREATE_LIMIT_MS) {
            error_set(err, ERROR_BUSY, "the source could not make a slot in ten minutes");
            return error_hint(err, "End its oldest writing transaction. See pg_stat_activity and "
                                   "pg_prepared_xacts.");
        }
        if (now_ms < report_ms)
            continue;
        report_ms = now_ms + CREATE_REPORT_MS;
        if (!report_wait(replication, conn, err))
            return false;
    }
    return true;
}

bool pgs_replication_create(struct pgs_replication *replication, struct source_conn *conn,
                            struct pgs_snapshot *out, struct error *err)
{
    char *command =
        mem_printf("CREATE_REPLICATION_SLOT %s LOGICAL pgoutput%s", replication->source->names.slot,
                   conn->version >= FAILOVER_VERSION ? " (FAILOVER)" : "");
    bool sent = pgs_replication_send(replication, command, err);
    free(command);
    PGresult *row =
        sent && await_slot(replication, conn, err) ? take_row(replication, 3, err) : NULL;
    if (!row)
        return false;
    uint64_t lsn = 0;
    bool ok = pgs_lsn_parse(PQgetvalue(row, 0, 1), &lsn)
                  ? pgs_snapshot_name(out, PQgetvalue(row, 0, 2), err)
                  : error_set(err, ERROR_DATA, "the source gave no start for the new slot");
    out->position = (struct pgs_position){replication->system, replication->timeline, lsn, lsn};
    PQclear(row);
    return ok;
}
