/* From a connection to a running stream: by the slot that there is, or else by a new one.
 *
 * Before a slot is dropped or made, the sink must have stored a position that has no LSN. So only
 * the elected agent does either, and no crash leaves a new slot beside an old position. */
#include "base/clock.h"
#include "base/log.h"
#include "postgres/source/catalog/publication.h"
#include "postgres/source/log/continuity.h"
#include "postgres/source/log/private.h"

enum {
    POLL_MS = 5,
};

static bool try_slot(struct source_log *log, const struct pgs_publication *publication,
                     struct pgs_slot *slot, struct error *err)
{
    if (!pgs_slot_continues(log->reading.conn, slot, &log->position, err))
        return false;
    if (!publication->oid)
        return error_set(err, ERROR_GAP, "the source's publication %s is missing",
                         log->source->names.publication);
    if (log->strikes >= PGS_MAX_STRIKES) {
        *err = log->fault;
        return false;
    }
    return pgs_log_resume(log, slot, err);
}

static bool give_up_position(struct source_log *log, const struct error *gap, struct error *err)
{
    const struct source_conn *conn = log->reading.conn;
    struct record record = {.kind = RECORD_GAP, .text = gap->message};
    if (log->position.lsn && !log->listener.record(log->listener.context, &record, err))
        return false;
    pgs_admissions_discard(log);
    pgs_follow_detach(log->follow);
    pgs_follow_forget(log->follow);
    log->position = (struct pgs_position){.system = conn->system, .timeline = conn->timeline};
    log->anchor = (struct pgs_anchor){0};
    log->strikes = 0;
    return pgs_log_commit(log, 0, err);
}

/* Like a full feed, this waits for as long as the sink does. */
static bool await_stored(struct source_log *log, struct error *err)
{
    do {
        pthread_mutex_lock(&log->mutex);
        bool stored = log->has_stored && !log->stored_lsn;
        pthread_mutex_unlock(&log->mutex);
        if (stored)
            return true;
    } while (stop_sleep(log->reading.conn->stop, POLL_MS));
    return error_set(err, ERROR_RETRY, "the stream is stopping");
}

static bool make_slot(struct source_log *log, bool replaces, struct error *err)
{
    struct pgs_source *source = log->source;
    struct pgs_reading *reading = &log->reading;
    struct source_conn *conn = reading->conn;
    const char *name = source->names.publication;
    const char *stream = source->options->stream;
    struct pgs_publication publication;
    struct pgs_snapshot snapshot;
    if ((replaces && !pgs_slot_drop(conn->pg, source->names.slot, err)) ||
        !pgs_publication_ensure(conn->pg, name, stream, &publication, err) ||
        !pgs_publication_fill(conn->pg, name, stream, &source->options->filter, err) ||
        !pgs_log_probe(log, err))
        return false;
    reading->replication = pgs_replication_open(conn, err);
    if (!reading->replication ||
        !pgs_replication_create(reading->replication, conn, &snapshot, err) ||
        !pgs_exported_keep(source, &snapshot, conn->stop, err) ||
        !pgs_replication_start(reading->replication, snapshot.position.lsn, err))
        return false;
    log_info("made the slot %s%s", source->names.slot, replaces ? " again" : "");
    log->position = snapshot.position;
    reading->publication_oid = publication.oid;
    reading->fresh = true;
    return true;
}

static bool start_stream(struct source_log *log, struct error *err)
{
    struct pgs_reading *reading = &log->reading;
    struct source_conn *conn = reading->conn;
    const struct source_options *options = log->source->options;
    const char *name = log->source->names.publication;
    struct pgs_publication publication;
    struct pgs_slot slot;
    if (!pgs_publication_look(conn->pg, name, options->stream, &publication, err) ||
        (publication.oid && !pgs_publication_usable(&publication, name, err)) ||
        !pgs_own_slot(conn, &slot, err))
        return false;
    reading->publication_oid = publication.oid;
    struct error gap = {0};
    if (log->position.lsn) {
        if (try_slot(log, &publication, &slot, err))
            return true;
        if (err->kind != ERROR_GAP || options->hold_on_gap)
            return false;
        gap = *err;
        pgs_replication_close(reading->replication);
        reading->replication = NULL;
        reading->held = (struct pgs_delivery){0};
    }
    return pgs_log_await_slot(conn, &slot, err) && give_up_position(log, &gap, err) &&
           await_stored(log, err) && make_slot(log, slot.exists, err);
}

static void open_to_copies(struct source_log *log)
{
    const struct pgs_reading *reading = &log->reading;
    pthread_mutex_lock(&log->mutex);
    log->attached = reading->replication;
    log->begun = log->position;
    log->exported_lsn = reading->fresh ? log->position.lsn : 0;
    log->exported_count = 0;
    log->exported_ms = clock_monotonic_ms();
    map_free(&log->passed, NULL);
    pgs_replication_confirm(log->attached, log->stored_lsn);
    pthread_mutex_unlock(&log->mutex);
}

static bool announce(struct source_log *log, struct error *err)
{
    struct pgs_reading *reading = &log->reading;
    struct source_conn *conn = reading->conn;
    struct pgs_watch *watch = &reading->watch;
    struct survey survey = {.moved = reading->moved};
    log->position.timeline = conn->timeline;
    int64_t made_us = watch->probe_us; /* just before a fresh slot was */
    /* A slow answer makes the server's clock seem further ahead, and so its transactions older. */
    int64_t asked_us = clock_wall_us();
    if (!pgs_log_probe(log, err) || !pgs_follow_attach(log->follow, conn->pg, err) ||
        !pgs_log_commit(log, reading->fresh ? made_us : 0, err) ||
        !(reading->fresh ? pgs_survey_at(conn, &log->position, &survey, err)
                         : pgs_survey(conn, &survey, err))) {
        arena_free(&survey.arena);
        return false;
    }
    survey.clock_ahead_us = watch->probe_us - asked_us;
    reading->surveyed = survey.table_count;
    reading->moved = false;
    watch->must_look = true;
    open_to_copies(log);
    log_info("reading the slot %s of PostgreSQL %d.%d from %s", log->source->names.slot,
             conn->version / 10000, conn->version % 10000, pgs_lsn_text(log->position.lsn).text);
    return log->listener.attached(log->listener.context, &survey, err);
}

bool pgs_log_attach(struct source_log *log, struct stop *stop, struct error *err)
{
    struct pgs_reading *reading = &log->reading;
    struct source_conn *conn = reading->conn = pgs_connect(&log->source->base, stop, err);
    if (!conn || !pgs_require_primary(conn, err))
        return false;
    reading->moved |=
        conn->system != log->position.system || conn->timeline != log->position.timeline;
    return start_stream(log, err) && announce(log, err);
}
