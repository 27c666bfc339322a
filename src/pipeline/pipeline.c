#include "pipeline/pipeline.h"

#include "base/log.h"
#include "pipeline/session.h"

enum {
    RETRY_MAX_MS = 2000,
    STANDBY_POLL_MS = 250,
};

enum election {
    ELECTION_WON,
    ELECTION_NEEDLESS, /* another agent has done what this one was to do */
    ELECTION_FAILED,
};

/* It keeps the election meanwhile, and asking shows a standby that it is alive. */
static bool await_resume(const struct pipeline_options *options, struct sink_conn *conn,
                         struct history *history, struct stop *stop, struct error *err)
{
    if (options->until_caught_up) {
        history->gave_up = true;
        return false;
    }
    if (!history->paused) {
        log_info("%s; waiting for \"tailrace resume\"", err->message);
        options->on_progress(options->context, &(struct progress){0});
    }
    history->paused = history->progressed = true;
    options->vitals->activity = ACTIVITY_PAUSED;
    troubles_end_waits(options->troubles);
    for (struct control_state state = {.paused = true}; state.paused;)
        if (!stop_sleep(stop, STANDBY_POLL_MS) ||
            !options->sink->ops->control->look(conn, &state, err))
            return false;
    return true;
}

static bool is_going(const struct pipeline_options *options, struct sink_conn *conn,
                     struct history *history, struct error *err)
{
    struct control_state state;
    if (!options->sink->ops->control->look(conn, &state, err))
        return false;
    history->gave_up = state.paused;
    return !state.paused || control_refuse_paused(err);
}

static enum election stand_by(const struct pipeline_options *options, struct sink_conn *conn,
                              struct checkpoint *checkpoint, struct history *history,
                              struct stop *stop, struct error *err)
{
    for (bool said = false; !options->sink->ops->elect(conn, checkpoint, err);) {
        if (err->kind == ERROR_PAUSED && await_resume(options, conn, history, stop, err))
            continue;
        if (err->kind != ERROR_BUSY)
            return ELECTION_FAILED;
        if (options->until_caught_up &&
            options->other_caught_up(options->context, &history->failed_tables))
            return ELECTION_NEEDLESS;
        if (options->until_caught_up && !is_going(options, conn, history, err))
            return ELECTION_FAILED;
        if (!said)
            log_info("another agent runs this stream; standing by");
        said = true;
        options->vitals->activity = ACTIVITY_STANDBY;
        troubles_end_waits(options->troubles);
        history->verdict.table_id = 0;
        if (!stop_sleep(stop, STANDBY_POLL_MS))
            return ELECTION_FAILED;
    }
    return ELECTION_WON;
}

/* Runs sessions on one connection, and so under one election, for as long as it lasts. */
static bool run_connected(const struct pipeline_options *options, struct sink_conn *conn,
                          struct history *history, struct stop *stop, struct error *err)
{
    for (bool moved = false;;) {
        struct checkpoint checkpoint = {0};
        enum election election = stand_by(options, conn, &checkpoint, history, stop, err);
        if (election != ELECTION_WON)
            return election == ELECTION_NEEDLESS;
        if (history->paused)
            log_info("the stream is resumed");
        else if (moved)
            log_info(
                "another writer has moved the checkpoint, as a repair does; going on from there");
        history->paused = false;
        if (session_run(options, conn, checkpoint, history, stop, err))
            return true;
        moved = err->kind == ERROR_MOVED;
        bool passing =
            moved || err->table_id || err->kind == ERROR_GAP || err->kind == ERROR_PAUSED;
        if (history->gave_up || !passing)
            return false;
        history->verdict = *err;
        if (!options->sink->ops->rollback(conn, err))
            return false;
    }
}

bool pipeline_run(const struct pipeline_options *options, struct stop *stop, size_t *failed_tables,
                  struct error *err)
{
    const struct sink_ops *sink = options->sink->ops;
    struct history history = {0};
    struct outage outage = {0};
    int64_t delay_ms = 0;
    *failed_tables = 0;
    do {
        history.journal_failed = false;
        struct sink_conn *conn = sink->connect(options->sink, stop, err);
        bool done = conn && run_connected(options, conn, &history, stop, err);
        if (conn)
            sink->close(conn);
        *failed_tables = history.failed_tables;
        if (done || stop_is_raised(stop))
            return true;
        if (history.gave_up)
            return false;
        if (history.progressed)
            outage.since_ms = delay_ms = 0;
        history.progressed = false;
        options->vitals->activity = sink_keeps_rows(options->sink) && !history.journal_failed
                                        ? ACTIVITY_NO_WAREHOUSE
                                        : ACTIVITY_NO_JOURNAL;
        options->vitals->setbacks[SETBACK_WRITE]++;
        outage_note(&outage, "the stream waits", err);
        troubles_note_error(options->troubles, TROUBLE_SINK_WAITS, WHOLE_STREAM, err);
        if (outage_is_fatal(&outage, options, err))
            return false;
    } while (stop_sleep(stop, backoff_next(&delay_ms, RETRY_MAX_MS)));
    return true;
}
