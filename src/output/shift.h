/* An output's work from where its cursor stands, until that is moved or something fails. The next
 * shift reads the journal afresh, so nothing that was erased meanwhile is sent. */
#pragma once

#include "base/map.h"
#include "journal/cursor.h"
#include "output/publisher.h"

/* All is borrowed. */
struct route {
    const struct output *output;
    const struct publisher_ops *ops;
    const char *stream;
    const char *journal_dir;
    struct span mask_key;
    const struct map *present; /* as in struct viewpoint */
};

struct shift;

struct shift *shift_open(const struct route *route, struct journal_cursor *cursor,
                         struct error *err);
void shift_close(struct shift *shift); /* accepts NULL */

/* Sends one batch and stores the cursor, or waits a moment for events. *advanced tells whether any
 * were passed, also after a failure, which only shift_close may follow. */
MUST_CHECK bool shift_step(struct shift *shift, struct stop *stop, bool *advanced,
                           struct error *err);
