#include "upkeep/keeper.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "upkeep/cleanup.h"
#include "upkeep/pause_limit.h"

enum {
    ROUND_MS = 3000,
    MAX_RETRY_MS = 300000,
    REMINDER_MS = 600000, /* between log lines about a limit that cannot be enforced */
};

struct keeper {
    struct upkeep upkeep;
    struct keeper_listener listener;
    struct stop *ending;
    pthread_t thread;
    int64_t newest_id; /* of the clean-ups that it has tried */
    int64_t retry_delay_ms;
    int64_t retry_ms;
    int64_t remind_ms;
};

static bool limit_pause(struct keeper *keeper, int64_t *sleep_ms, struct error *err)
{
    struct pause_verdict verdict;
    if (!pause_limit_enforce(&keeper->upkeep, &verdict, err))
        return false;
    if (verdict.left_ms < *sleep_ms)
        *sleep_ms = verdict.left_ms + 1;
    if (verdict.result == PAUSE_ENFORCED) {
        const char *news =
            arena_printf(&keeper->upkeep.arena,
                         "dropped slot %s, as %s; \"tailrace resume\" will copy every table again",
                         keeper->upkeep.terms->name, verdict.why);
        log_warn("%s", news);
        keeper->listener.slot_dropped(keeper->listener.context, news);
    }
    int64_t now_ms = clock_monotonic_ms();
    if (verdict.result == PAUSE_UNKNOWN && now_ms >= keeper->remind_ms &&
        !stop_is_raised(keeper->upkeep.stop)) {
        log_failure(LOG_LEVEL_WARN, "cannot hold the paused stream's slot to its limits",
                    &verdict.failure);
        keeper->remind_ms = now_ms + REMINDER_MS;
    }
    return true;
}

static bool is_retry_due(struct keeper *keeper, int64_t newest_id)
{
    int64_t now_ms = clock_monotonic_ms();
    if (newest_id > keeper->newest_id)
        keeper->retry_delay_ms = ROUND_MS;
    else if (now_ms < keeper->retry_ms)
        return false;
    keeper->newest_id = newest_id;
    keeper->retry_ms = now_ms + keeper->retry_delay_ms;
    keeper->retry_delay_ms =
        keeper->retry_delay_ms < MAX_RETRY_MS / 2 ? 2 * keeper->retry_delay_ms : MAX_RETRY_MS;
    return true;
}

static bool retry_cleanups(struct keeper *keeper, struct error *err)
{
    struct upkeep *upkeep = &keeper->upkeep;
    struct cleanup *cleanups = NULL;
    size_t count = 0;
    if (!upkeep->sink->ops->slot->list(upkeep->conn, &upkeep->arena, &cleanups, &count, err))
        return false;
    if (count == 0 || !is_retry_due(keeper, cleanups[0].id))
        return true;
    for (size_t i = 0; i < count; i++) {
        struct outcome outcome;
        if (!cleanup_attempt(upkeep, &cleanups[i], false, &outcome, err))
            return false;
        if (outcome.result == CLEANUP_DONE)
            log_info("removed slot %s, which the dropped stream \"%s\" had left", cleanups[i].slot,
                     cleanups[i].stream);
    }
    return true;
}

/* Returns the pause before the next one. The applier tells of a sink that is away. */
static int64_t run_round(struct keeper *keeper)
{
    struct upkeep *upkeep = &keeper->upkeep;
    const struct sink_ops *sink = upkeep->sink->ops;
    int64_t sleep_ms = ROUND_MS;
    struct error err;
    if (!upkeep->conn)
        upkeep->conn = sink->connect(upkeep->sink, upkeep->stop, &err);
    if (upkeep->conn && !(limit_pause(keeper, &sleep_ms, &err) && retry_cleanups(keeper, &err))) {
        log_failure(LOG_LEVEL_DEBUG, "cannot look after the slots", &err);
        sink->close(upkeep->conn);
        upkeep->conn = NULL;
    }
    upkeep_end(upkeep);
    return sleep_ms;
}

static void *keep(void *context)
{
    struct keeper *keeper = context;
    while (stop_sleep(keeper->ending, run_round(keeper)))
        continue;
    if (keeper->upkeep.conn)
        keeper->upkeep.sink->ops->close(keeper->upkeep.conn);
    return NULL;
}

struct keeper *keeper_start(struct source *source, struct sink *sink,
                            const struct sink_options *options, struct keeper_listener listener,
                            struct stop *stop)
{
    if (!source->ops->slot)
        return NULL;
    struct keeper *keeper = mem_new(1, sizeof *keeper);
    keeper->upkeep = (struct upkeep){.stream = options->stream,
                                     .slots = source->ops->slot,
                                     .terms = &options->slot,
                                     .source = source,
                                     .sink = sink,
                                     .stop = stop};
    keeper->listener = listener;
    keeper->ending = stop_new(stop);
    keeper->thread = thread_start("keeper", keep, keeper);
    return keeper;
}

void keeper_finish(struct keeper *keeper)
{
    if (!keeper)
        return;
    thread_end(keeper->thread, keeper->ending);
    free(keeper);
}
