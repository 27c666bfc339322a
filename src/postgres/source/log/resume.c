/* Going on from a position.
 *
 * A server that was restored from a disk's snapshot has the slot, the timeline and in time the LSN,
 * but another past. What the slot has had confirmed is common to both. So the stream starts there,
 * and up to the position it must end in the same transaction as it did before. */
#include "base/clock.h"
#include "postgres/source/log/continuity.h"
#include "postgres/source/log/private.h"

enum {
    POLL_MS = 20,
    RELEASE_MS = 2000, /* in which the sender of an agent that has just ended goes too */
};

static bool await_release(struct source_conn *conn, struct pgs_slot *slot, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + RELEASE_MS;
    while (slot->active_pid && clock_monotonic_ms() < deadline_ms) {
        (void)stop_sleep(conn->stop, POLL_MS);
        if (!pgs_own_slot(conn, slot, err))
            return false;
    }
    return true;
}

bool pgs_log_await_slot(struct source_conn *conn, struct pgs_slot *slot, struct error *err)
{
    if (!await_release(conn, slot, err))
        return false;
    if (!slot->active_pid)
        return true;
    error_set(err, ERROR_BUSY, "the source's slot %s is in use by its process %jd",
              conn->source->names.slot, (intmax_t)slot->active_pid);
    return error_hint(err,
                      "If that serves a stream of the same name with another warehouse, give "
                      "this one another name. If not, run there: SELECT "
                      "pg_terminate_backend(%jd);",
                      (intmax_t)slot->active_pid);
}

/* This agent is the elected one, so another that has the slot where the stream left it is frozen or
 * cut off. The server would take source.timeout to find that out. */
static bool depose(struct source_log *log, struct pgs_slot *slot, struct error *err)
{
    struct source_conn *conn = log->reading.conn;
    if (!await_release(conn, slot, err) || !pgs_slot_continues(conn, slot, &log->position, err))
        return false;
    if (!slot->agent_active)
        return true;
    pg_send(conn->pg,
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE pid = $1 AND usename = current_user",
            PG_PARAMS(pg_int(slot->active_pid)));
    return pg_wait(conn->pg, err);
}

/* A Relation message is not sent again for the transactions that follow. */
static bool skim(struct source_log *log, struct span bytes, bool *arrived, struct pgs_anchor *last,
                 struct error *err)
{
    struct pgs_message message;
    if (!pgs_decode(&log->decoder, bytes, &message, err))
        return false;
    *arrived = message.kind == PGS_BEGIN && message.lsn >= log->position.lsn;
    if (message.kind == PGS_BEGIN && !*arrived)
        *last = (struct pgs_anchor){message.lsn, (uint64_t)message.time_us};
    return message.kind != PGS_RELATION || pgs_follow_message(log->follow, &message, err);
}

static bool compare_past(struct source_log *log, uint64_t confirmed_lsn, struct error *err)
{
    struct pgs_delivery *delivery = &log->reading.held;
    struct pgs_anchor last = log->anchor.lsn < confirmed_lsn ? log->anchor : (struct pgs_anchor){0};
    for (bool arrived = confirmed_lsn == log->position.lsn; !arrived;) {
        if (!pgs_replication_next(log->reading.replication, delivery, err))
            return false;
        arrived = delivery->lsn >= log->position.lsn;
        if (delivery->kind == PGS_DELIVERY_MESSAGE &&
            !skim(log, delivery->message, &arrived, &last, err))
            return false;
    }
    return (last.lsn == log->anchor.lsn && last.time_us == log->anchor.time_us) ||
           error_set(err, ERROR_GAP,
                     "the source's WAL before %s is not what the stream read there, as after a "
                     "restore",
                     pgs_lsn_text(log->position.lsn).text);
}

bool pgs_log_resume(struct source_log *log, struct pgs_slot *slot, struct error *err)
{
    struct pgs_reading *reading = &log->reading;
    struct source_conn *conn = reading->conn;
    if (slot->active_pid && (!depose(log, slot, err) || !pgs_log_await_slot(conn, slot, err)))
        return false;
    /* A slot that was moved on meanwhile starts later than it is asked to, and does not say so. */
    reading->replication = pgs_replication_open(conn, err);
    return reading->replication &&
           pgs_replication_start(reading->replication, slot->confirmed_lsn, err) &&
           pgs_own_slot(conn, slot, err) && pgs_slot_continues(conn, slot, &log->position, err) &&
           compare_past(log, slot->confirmed_lsn, err);
}
