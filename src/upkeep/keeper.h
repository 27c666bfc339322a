/* An agent's thread that holds a pause to its limits, and retries the sink's clean-ups. It runs in
 * a standby too, and while the servers fail their checks: a slot that was left may be the cause. */
#pragma once

#include "model/sink.h"

struct keeper;

/* Hears, on the keeper's thread, that a pause has cost the stream its slot. It must not wait. */
struct keeper_listener {
    void (*slot_dropped)(void *context, const char *cause);
    void *context;
};

/* Borrows all. NULL for a source that has no slots. */
struct keeper *keeper_start(struct source *source, struct sink *sink,
                            const struct sink_options *options, struct keeper_listener listener,
                            struct stop *stop);

/* Lets a round end, unless the stop is raised, so that even a short run has one. Accepts NULL. */
void keeper_finish(struct keeper *keeper);
