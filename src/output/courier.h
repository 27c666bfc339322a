/* The thread that sends the journal's events to one output. It needs neither the source nor the
 * sink, and retries for ever. */
#pragma once

#include "output/shift.h"

/* Both are called on the courier's thread. */
struct courier_hooks {
    /* After each failed try, and with NULL once it delivers again. */
    void (*on_trouble)(void *context, const struct error *cause);

    /* While this is true, the output is left to another process. */
    bool (*stands_by)(void *context);
    void *context;
};

struct courier;

/* Copies the route. */
struct courier *courier_start(const struct route *route, struct courier_hooks hooks,
                              struct stop *stop);

/* Stops the thread, and frees it. Accepts NULL. */
void courier_finish(struct courier *courier);

/* Returns once this process or another has delivered all up to the sequence. Fails at a stop, and
 * when the output is stuck. */
MUST_CHECK bool courier_await(struct courier *courier, uint64_t sequence, int64_t patience_ms,
                              struct error *err);
