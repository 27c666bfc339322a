/* A server that keeps failing: logged once, and timed. */
#pragma once

#include "pipeline/pipeline.h"

struct outage {
    int64_t since_ms; /* 0 while there is none */
    int64_t logged_ms;
    struct error last;
};

/* Logs a failure, unless it repeats one of the last minute. */
void outage_note(struct outage *outage, const char *what, const struct error *err);

/* Logs that it is over, if there was one. */
void outage_end(struct outage *outage, const char *news);

/* Whether a run that should end by itself has waited long enough; then `err` is the cause. */
bool outage_is_fatal(const struct outage *outage, const struct pipeline_options *options,
                     struct error *err);
