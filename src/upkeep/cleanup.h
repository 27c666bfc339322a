/* Removing what dropped streams left at their source. Only the sink's failure fails a call; the
 * source's is an outcome. Texts are in the round's arena. */
#pragma once

#include "upkeep/upkeep.h"

struct outcome {
    enum {
        CLEANUP_PARKED,
        CLEANUP_DONE,
        CLEANUP_NEEDLESS, /* the slot is another stream's now */
        CLEANUP_RESOLVED,
    } result;
    bool in_use;        /* so nobody is to be told how to drop it */
    const char *reason; /* why it is in use, or is not done; or NULL */
};

/* Whether a live stream has the slot. It changes nothing. */
MUST_CHECK bool cleanup_examine(struct upkeep *upkeep, const struct cleanup *cleanup,
                                struct outcome *out, struct error *err);

/* One attempt, which is noted in the sink and in `cleanup`. With `surely_ours`, a slot that has
 * moved on since the stream's last position is dropped too. */
MUST_CHECK bool cleanup_attempt(struct upkeep *upkeep, struct cleanup *cleanup, bool surely_ours,
                                struct outcome *out, struct error *err);

/* Takes the operator's word that it is dealt with. The note may be NULL. */
MUST_CHECK bool cleanup_resolve(struct upkeep *upkeep, const struct cleanup *cleanup,
                                const char *note, struct outcome *out, struct error *err);
