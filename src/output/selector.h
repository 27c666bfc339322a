/* Turns the journal's events into those that one output may send: its tables, ops, rows and
 * columns. It must be given every event, in order. No I/O. Used by one thread at a time. */
#pragma once

#include "output/view.h"

struct selector;

struct selector *selector_new(struct viewpoint viewpoint);
void selector_free(struct selector *selector); /* accepts NULL */

/* Sets *out to what is to be sent, valid until the next call and for as long as `event`, or to NULL
 * for nothing. ERROR_TABLE if it is due and the output's rules do not fit its table. */
MUST_CHECK bool selector_apply(struct selector *selector, const struct event *event,
                               const struct event **out, struct error *err);
