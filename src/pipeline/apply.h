/* Gives each record its version, and sends it where its table's state says: to the sink, to be
 * parked until a copy is published, or nowhere. */
#pragma once

#include "pipeline/session.h"

MUST_CHECK bool apply_segment(struct session *session, struct segment *segment, struct error *err);

/* Before a commit: stores the changes that wait to be parked. */
MUST_CHECK bool apply_flush_parked(struct session *session, struct error *err);

/* Applies all that was parked for a table that has just been published. */
MUST_CHECK bool apply_parked(struct session *session, const struct table *table, struct error *err);
