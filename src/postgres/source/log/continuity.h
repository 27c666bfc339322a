/* Whether a server's slot goes on from a position. */
#pragma once

#include "postgres/source/private.h"
#include "postgres/source/slot.h"

/* Looks at the stream's slot. ERROR_SETUP if the name is taken by one that is not for this stream.
 */
MUST_CHECK bool pgs_own_slot(struct source_conn *conn, struct pgs_slot *out, struct error *err);

/* ERROR_GAP, with the cause, if it does not. */
MUST_CHECK bool pgs_slot_continues(struct source_conn *conn, const struct pgs_slot *slot,
                                   const struct pgs_position *position, struct error *err);

/* source_ops.continues */
bool pgs_continues(struct source_conn *conn, const char *text, struct error *err);
