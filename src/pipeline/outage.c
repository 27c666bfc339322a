#include "pipeline/outage.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    REPEAT_MS = 60 * 1000,
};

void outage_note(struct outage *outage, const char *what, const struct error *err)
{
    int64_t now_ms = clock_monotonic_ms();
    if (!outage->since_ms || outage->last.kind != err->kind ||
        strcmp(outage->last.message, err->message) != 0 ||
        now_ms - outage->logged_ms >= REPEAT_MS) {
        bool passing = err->kind == ERROR_RETRY || err->kind == ERROR_BUSY;
        log_failure(passing ? LOG_LEVEL_WARN : LOG_LEVEL_ERROR, what, err);
        outage->logged_ms = now_ms;
    }
    /* A busy server is not away. */
    if (!outage->since_ms || err->kind == ERROR_BUSY)
        outage->since_ms = now_ms;
    outage->last = *err;
}

void outage_end(struct outage *outage, const char *news)
{
    if (outage->since_ms)
        log_info("%s", news);
    outage->since_ms = 0;
}

bool outage_is_fatal(const struct outage *outage, const struct pipeline_options *options,
                     struct error *err)
{
    if (!options->until_caught_up || !outage->since_ms ||
        clock_monotonic_ms() - outage->since_ms < options->patience_ms)
        return false;
    *err = outage->last;
    return true;
}
