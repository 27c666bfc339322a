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

static enum election stand_by(const struct pipeline_options *options, struct sink_conn *conn,
                              struct checkpoint *checkpoint, struct history *history,
                              struct stop *stop, struct error *err)
{
    for (bool said = false; !options->sink->ops->elect(conn, checkpoint, err); said = true) {
        if (err->kind != ERROR_BUSY)
            return ELECTION_FAILED;
        if (options->until_caught_up &&
            options->other_caught_up(options->context, &history->failed_tables))
            return ELECTION_NEEDLESS;
        if (!said)
            log_info("another agent runs this stream; standing by");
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
    for (;;) {
        struct checkpoint checkpoint = {0};
        enum election election = stand_by(options, conn, &checkpoint, history, stop, err);
        if (election != ELECTION_WON)
            return election == ELECTION_NEEDLESS;
        if (session_run(options, conn, checkpoint, history, stop, err))
            return true;
        bool moved = err->kind == ERROR_MOVED;
        if (history->gave_up || (!err->table_id && err->kind != ERROR_GAP && !moved))
            return false;
        if (moved)
            log_info("%s, as a repair does; going on from there", err->message);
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
        outage_note(&outage, "the stream waits", err);
        if (outage_is_fatal(&outage, options, err))
            return false;
    } while (stop_sleep(stop, backoff_next(&delay_ms, RETRY_MAX_MS)));
    return true;
}
