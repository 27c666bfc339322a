/* Drops the slot of a stream that has been paused for too long, or for too much log. */
#pragma once

#include "upkeep/upkeep.h"

struct pause_verdict {
    enum {
        PAUSE_ALLOWED,  /* or the stream is not paused */
        PAUSE_UNKNOWN,  /* the source could not be asked, or not do it; see `failure` */
        PAUSE_ENFORCED, /* by this call */
        PAUSE_SETTLED,  /* by an earlier one */
    } result;
    const char *why; /* once enforced: which limit was passed, in the round's arena */
    int64_t left_ms; /* until the time is up, or INT64_MAX */
    struct error failure;
};

/* For the round's own stream. Only the sink's failure fails it. */
MUST_CHECK bool pause_limit_enforce(struct upkeep *upkeep, struct pause_verdict *out,
                                    struct error *err);
