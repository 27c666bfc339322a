#include "pipeline/session.h"

#include <malloc.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/mem.h"
#include "pipeline/copies.h"
#include "pipeline/denials.h"
#include "pipeline/intake.h"
#include "pipeline/news.h"
#include "pipeline/parking.h"
#include "pipeline/requests.h"
#include "pipeline/scribe.h"
#include "pipeline/startup.h"
#include "pipeline/tables.h"

enum {
    TICK_MS = 250,
    /* How long a position that passed only other tables' changes may wait for its commit. */
    QUIET_COMMIT_MS = 100,
    /* An idle stream stores that it is up to date whenever the log says so, but no oftener. */
    IDLE_COMMIT_MS = 500,
    /* The journal's mark says how far its outputs are, also while the log is silent. */
    MARK_COMMIT_MS = 1000,
    FULL_POLL_MS = 20,
    /* After a batch of this size the next is not begun so soon. A commit for every few hundred
     * changes of a flood would write its hot rows over and over. */
    FLOOD_BYTES = 64 * 1024,
    FLOOD_EVERY_MS = 20,
    SWEEP_EVERY_MS = 1000,
    /* How often the memory that a past backlog or copy left free goes back to the system. */
    TRIM_EVERY_MS = 10000,
};

/* When the loop last did each of its periodic jobs. */
struct timers {
    int64_t batch_ms;
    int64_t commit_ms;
    int64_t requests_ms;
    int64_t sweep_ms;
    int64_t trim_ms;
    uint64_t batch_bytes; /* of the last one's records */
};

void session_note_stored(struct session *session)
{
    session->stored_version = session->sent_version;
    if (session->sent_position && session->reader && session->source->log_stored)
        session->source->log_stored(reader_log(session->reader), session->sent_position);
    mem_replace(&session->sent_position, NULL);
}

static bool commit(struct session *session, bool ahead, struct error *err)
{
    const struct sink_ops *sink = session->sink;
    meter_read(session);
    if (!parking_flush(session, err) || !scribe_sync(session, err) ||
        !fault_pass(FAULT_BEFORE_COMMIT, err) ||
        !(ahead ? sink->commit_ahead : sink->commit)(session->conn, &session->checkpoint, err) ||
        !fault_pass(FAULT_AFTER_COMMIT, err) || !scribe_note_commit(session, ahead, err))
        return false;
    session->options->vitals->commits++;
    session->options->vitals->changes += session->checkpoint.gauges.changes - session->sent_changes;
    session->sent_changes = session->checkpoint.gauges.changes;
    checkpoint_settle(&session->checkpoint);
    session->written = session->moved = false;
    session_note_stored(session);
    session->sent_version = session->checkpoint.version;
    mem_replace(&session->sent_position, session->checkpoint.position);
    if (!ahead)
        session_note_stored(session);
    if (session->has_news)
        news_tell(session);
    return true;
}

bool session_is_ahead(const struct session *session)
{
    return session->stored_version != session->sent_version;
}

bool session_commit(struct session *session, struct error *err)
{
    return commit(session, false, err);
}

bool session_covers(const struct session *session, const char *position)
{
    return session->attached && session->source->covers(session->checkpoint.position, position);
}

static bool commit_is_due(const struct session *session, const struct timers *timers,
                          int64_t now_ms)
{
    int64_t age_ms = now_ms - timers->commit_ms;
    return session->written || (session->moved && age_ms >= QUIET_COMMIT_MS) ||
           (session->meter.source_us && session->attached && age_ms >= IDLE_COMMIT_MS) ||
           (session->scribe && age_ms >= MARK_COMMIT_MS);
}

static bool expire(struct session *session, bool all, struct error *err)
{
    return session->sink->expire(session->conn, &session->checkpoint, all, err);
}

static bool turn(struct session *session, struct timers *timers, struct error *err)
{
    int64_t now_ms = clock_monotonic_ms();
    /* First, as this seldom needs the sink's answer, which may still be writing the last batch. */
    if (!scribe_make_room(session, err) || !intake_batch(session, &timers->batch_bytes, err))
        return false;
    if (now_ms - timers->requests_ms >= TICK_MS) {
        timers->requests_ms = now_ms;
        if (!requests_take(session, err) || !denials_review(session, err))
            return false;
    }
    if (!requests_settle_gap(session, err))
        return false;
    timers->batch_ms = now_ms;
    intake_discover(session);
    copies_collect(session);
    if (commit_is_due(session, timers, now_ms)) {
        /* A copy may start or be published, and news be told, only on what is surely stored. */
        bool ahead = timers->batch_bytes >= FLOOD_BYTES && !session->copying && !session->has_news;
        if (!commit(session, ahead, err))
            return false;
        timers->commit_ms = now_ms;
    }
    if (!copies_advance(session, err) || !expire(session, false, err))
        return false;
    if (now_ms - timers->trim_ms >= TRIM_EVERY_MS) {
        timers->trim_ms = now_ms;
        malloc_trim(0);
    }
    if (session->needs_sweep && now_ms - timers->sweep_ms >= SWEEP_EVERY_MS) {
        timers->sweep_ms = now_ms;
        return copies_sweep(session, err);
    }
    return true;
}

static bool is_catching_up(const struct session *session)
{
    return !session->attached || session->survey || session->copying;
}

/* With batch.interval, changes gather in the feed until the interval is over or it is full. Asking
 * for requests meanwhile also shows a standby that this agent is alive. */
static bool wait_for_work(struct session *session, const struct timers *timers, struct error *err)
{
    if (scribe_is_full(session)) {
        (void)stop_sleep(session->stop, FULL_POLL_MS);
        return true;
    }
    int64_t interval_ms = is_catching_up(session) ? 0 : session->options->batch_interval_ms;
    if (timers->batch_bytes >= FLOOD_BYTES && interval_ms < FLOOD_EVERY_MS)
        interval_ms = FLOOD_EVERY_MS;
    int64_t gather_ms = timers->batch_ms + interval_ms - clock_monotonic_ms();
    if (gather_ms <= 0) {
        feed_wait(session->feed, false,
                  session->moved || session->copying ? QUIET_COMMIT_MS : TICK_MS);
        return true;
    }
    for (; gather_ms > 0 && !stop_is_raised(session->stop) && !session->written;
         gather_ms -= TICK_MS) {
        if (feed_wait(session->feed, true, gather_ms < TICK_MS ? gather_ms : TICK_MS) ||
            gather_ms < TICK_MS)
            break;
        if (!requests_take(session, err) || !expire(session, false, err))
            return false;
    }
    return true;
}

static bool finish(struct session *session, struct error *err)
{
    const struct pipeline_options *options = session->options;
    if (!copies_sweep(session, err) || !expire(session, true, err))
        return false;
    if (!options->on_caught_up)
        return true;
    options->on_caught_up(options->context);
    return stop_is_raised(session->stop) || session_commit(session, err);
}

static bool has_waited_too_long(const struct session *session, struct error *err)
{
    return outage_is_fatal(&session->log_outage, session->options, err) ||
           outage_is_fatal(&session->copy_outage, session->options, err) ||
           (session->scribe && outage_is_fatal(&session->scribe->full, session->options, err));
}

static bool loop(struct session *session, struct history *history, struct error *err)
{
    const struct pipeline_options *options = session->options;
    struct timers timers = {0};
    int64_t first_version = session->checkpoint.version;
    while (!stop_is_raised(session->stop)) {
        pulse_beat();
        if (!turn(session, &timers, err))
            return false;
        if (session->stored_version != first_version ||
            (!is_catching_up(session) && !session_is_ahead(session))) {
            history->progressed = true;
            troubles_end(options->troubles, TROUBLE_SINK_WAITS, WHOLE_STREAM);
        }
        if (options->until_caught_up &&
            (session->held || (!is_catching_up(session) && denials_are_explained(session)))) {
            history->failed_tables = checkpoint_count(&session->checkpoint, TABLE_FAILED);
            if (session->held && !history->failed_tables) {
                *err = session->log_outage.last;
                history->gave_up = true;
                return false;
            }
            return finish(session, err);
        }
        history->gave_up = has_waited_too_long(session, err);
        int64_t idle_since_ms = clock_monotonic_ms();
        if (history->gave_up || !wait_for_work(session, &timers, err))
            return false;
        session->meter.waited_ms += clock_monotonic_ms() - idle_since_ms;
    }
    return true;
}

bool session_run(const struct pipeline_options *options, struct sink_conn *conn,
                 struct checkpoint checkpoint, struct history *history, struct stop *stop,
                 struct error *err)
{
    struct session session = {
        .options = options,
        .source = options->source->ops,
        .sink = options->sink->ops,
        .conn = conn,
        .stop = stop_new(stop),
        .feed = feed_new(intake_limit(options)),
        .checkpoint = checkpoint,
        .sent_version = checkpoint.version,
        .stored_version = checkpoint.version,
        .sent_changes = checkpoint.gauges.changes,
        .needs_sweep = true,
        .records = record_reader_new(),
    };
    bool ok = startup_run(&session, history, err) && loop(&session, history, err);
    stop_raise(session.stop);
    feed_close(session.feed);
    loader_finish(session.loader);
    reader_finish(session.reader);
    feed_free(session.feed);
    stop_free(session.stop);
    intake_drop_survey(&session);
    history->journal_failed = scribe_has_failed(&session);
    scribe_close(&session);
    tables_close(&session);
    checkpoint_free(&session.checkpoint);
    record_reader_free(session.records);
    free(session.gap);
    free(session.sent_position);
    buffer_free(&session.ahead);
    buffer_free(&session.scratch);
    buffer_free(&session.parked);
    buffer_free(&session.parked_epochs);
    buffer_free(&session.provenance);
    return ok;
}
