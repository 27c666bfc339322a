/* The outputs that the settings name. Only this module knows their kinds. */
#pragma once

#include "base/map.h"
#include "cli/notify.h"
#include "pipeline/vitals.h"

/* What the settings alone cannot tell. No I/O. Fails with ERROR_USAGE. */
MUST_CHECK bool delivery_validate(const struct settings *settings, struct error *err);

/* Adds a finding for whether each can be reached. */
void delivery_check(const struct settings *settings, struct stop *stop, struct report *report);

struct delivery;

/* Borrows all that it is given. Starts each output that need not wait for the source's checks. */
struct delivery *delivery_open(const struct settings *settings, struct notify *notify,
                               const struct vitals *vitals, struct stop *stop);

/* The checks have passed: starts the others. See outputs_examine for `present`. */
void delivery_start_rest(struct delivery *delivery, const struct map *present);

/* Waits until each has sent all that the journal holds, and logs those that get nowhere for
 * patience_ms. False if there are any, or at a stop. */
bool delivery_drain(struct delivery *delivery, int64_t patience_ms);

void delivery_close(struct delivery *delivery);
