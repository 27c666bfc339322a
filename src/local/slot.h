/* What a stream with no warehouse keeps about its slot. Clean-ups outlast local.db, so they have
 * a file of their own, cleanups.db, which exists only while it has something to tell. */
#pragma once

#include "local/db.h"

extern const struct sink_slot_ops local_slot_ops;

/* Adds a clean-up for the stream, if it has a slot. A failure is the connection's. */
void local_add_cleanup(struct sink_conn *conn);
