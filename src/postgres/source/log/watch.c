/* What the log does between transactions, in rounds: it compares the catalog, learns how fresh it
 * is, and passes on a position that only other tables' and databases' WAL has moved.
 *
 * Storing that position writes WAL too if the warehouse is in the same cluster. So rounds keep a
 * steady pace, and only after a quiet spell may a few come at once, which makes `wait` prompt. */
#include "base/clock.h"
#include "postgres/source/catalog/publication.h"
#include "postgres/source/log/private.h"

enum {
    PACE_MS = 500,
    BURST_MS = 3 * PACE_MS,
    ROUTINE_MS = 1000, /* between rounds in a backlog, and with no WAL at all */
    /* A large catalog is looked at less often. */
    PACE_PER_LOOK = 20,
    SLOWEST_PACE_MS = 5000,
};

bool pgs_log_probe(struct source_log *log, struct error *err)
{
    struct pg *pg = log->reading.conn->pg;
    pg_send(pg, "SELECT (extract(epoch FROM now()) * 1e6)::int8, pg_current_wal_flush_lsn()",
            PG_NO_PARAMS);
    PGresult *rows = pg_fetch(pg, err);
    if (!rows)
        return false;
    log->reading.watch.probe_us = pg_get_int(rows, 0, 0);
    log->reading.watch.probe_lsn = (uint64_t)pg_get_int(rows, 0, 1);
    PQclear(rows);
    return true;
}

/* The probe's time, once, when the log has reached it; else 0. */
static int64_t pop_probe(struct source_log *log)
{
    struct pgs_watch *watch = &log->reading.watch;
    if (!watch->probe_lsn || watch->probe_lsn > log->position.lsn)
        return 0;
    watch->probe_lsn = 0;
    return watch->probe_us;
}

/* From version 18 on, a slot whose publication is gone just sends nothing. */
static bool check_publication(struct source_log *log, struct error *err)
{
    const struct pgs_source *source = log->source;
    const char *name = source->names.publication;
    struct pgs_publication now;
    if (!pgs_publication_look(log->reading.conn->pg, name, source->options->stream, &now, err))
        return false;
    if (now.oid != log->reading.publication_oid)
        return error_set(err, ERROR_RETRY, "the source's publication %s was dropped", name);
    return pgs_publication_usable(&now, name, err);
}

static bool look(struct source_log *log, struct error *err)
{
    struct pgs_watch *watch = &log->reading.watch;
    bool differs = false;
    struct pgs_position head = {0};
    watch->must_look = false;
    watch->looked_lsn = log->position.lsn;
    if (!check_publication(log, err) || !pgs_follow_look(log->follow, &differs, err) ||
        (differs && !pgs_head(log->reading.conn, &head, err)))
        return false;
    watch->settle_lsn = head.lsn;
    if (!differs)
        log->position.checked = watch->looked_lsn;
    return true;
}

static bool settle(struct source_log *log, struct error *err)
{
    struct pgs_watch *watch = &log->reading.watch;
    bool complete = false;
    watch->settle_lsn = 0;
    (void)pgs_admissions_take(log, 0);
    if (!pgs_follow_settle(log->follow, &complete, err))
        return false;
    watch->must_look = true;
    if (complete)
        log->position.checked = watch->looked_lsn;
    return true;
}

static bool is_round_due(const struct source_log *log, bool idle, int64_t now_ms)
{
    const struct pgs_watch *watch = &log->reading.watch;
    const struct pgs_position *position = &log->position;
    uint64_t awaited = log->source->awaited_lsn;
    bool may_look = !watch->settle_lsn;
    if (may_look && awaited > position->checked && awaited <= position->lsn)
        return true;
    if (now_ms - watch->round_ms >= ROUTINE_MS && now_ms >= watch->booked_ms)
        return true;
    return idle && may_look && (watch->must_look || position->lsn > position->checked) &&
           now_ms + BURST_MS >= watch->booked_ms;
}

/* The flushed WAL may end inside a record, whose rest the server is in no hurry to flush. */
static bool hurry_flush(struct source_log *log, struct error *err)
{
    struct pgs_position head;
    return pgs_head(log->reading.conn, &head, err);
}

static bool run_round(struct source_log *log, bool idle, int64_t now_ms, struct error *err)
{
    struct pgs_watch *watch = &log->reading.watch;
    bool stuck = idle && watch->probe_lsn && now_ms - watch->round_ms >= ROUTINE_MS;
    watch->round_ms = now_ms;
    watch->must_look |= pgs_admissions_take(log, 0);
    (void)pgs_exported_expire(log->source->exported, false);
    bool looks =
        !watch->settle_lsn && (watch->must_look || log->position.lsn > log->position.checked);
    if ((stuck && !hurry_flush(log, err)) || (!watch->probe_lsn && !pgs_log_probe(log, err)) ||
        (looks && !look(log, err)))
        return false;
    int64_t pace_ms = (clock_monotonic_ms() - now_ms) * PACE_PER_LOOK;
    pace_ms = pace_ms < PACE_MS ? PACE_MS : pace_ms < SLOWEST_PACE_MS ? pace_ms : SLOWEST_PACE_MS;
    int64_t booked_ms = (watch->booked_ms > now_ms ? watch->booked_ms : now_ms) + pace_ms;
    int64_t latest_ms = now_ms + BURST_MS + pace_ms;
    watch->booked_ms = booked_ms < latest_ms ? booked_ms : latest_ms;
    return true;
}

bool pgs_log_watch(struct source_log *log, bool idle, struct error *err)
{
    struct pgs_watch *watch = &log->reading.watch;
    int64_t now_ms = clock_monotonic_ms();
    bool has_round = is_round_due(log, idle, now_ms);
    int64_t fresh_us = pop_probe(log);
    if (has_round && !run_round(log, idle, now_ms, err))
        return false;
    bool settles = watch->settle_lsn && watch->settle_lsn <= log->position.lsn;
    if (settles && !settle(log, err))
        return false;
    int64_t fresher_us = pop_probe(log);
    if (fresher_us)
        fresh_us = fresher_us;
    return !(has_round || settles || fresh_us) || pgs_log_commit(log, fresh_us, err);
}
