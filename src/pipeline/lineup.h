/* Events that wait for their turn in the journal. A sink gathers cascades and names their rows
 * later, and those must go before all that followed them. No I/O. */
#pragma once

#include "model/event.h"
#include "pipeline/cause.h"

/* A zeroed struct is empty. */
struct lineup {
    struct arena arena;
    struct lined_event *first;
    struct lined_event *last;
    const struct provenance *provenance; /* of the last cascade that was passed, or NULL */
    const struct cause *cause;           /* likewise */
};

typedef bool event_consumer(void *context, const struct event *event, struct error *err);

/* Copies the event, with all that it points to. */
void lineup_add(struct lineup *lineup, const struct event *event);

/* Marks the place of a cascade's rows. `cause` is in the lineup's arena, or NULL. */
void lineup_add_cascade(struct lineup *lineup, int64_t version, const struct provenance *provenance,
                        const struct cause *cause);

/* Hands over, in order, the first events that have at most this version. */
MUST_CHECK bool lineup_pass(struct lineup *lineup, int64_t version, event_consumer *consume,
                            void *context, struct error *err);

/* Drops what is left, and gives the memory back. */
void lineup_clear(struct lineup *lineup);
