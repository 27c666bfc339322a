/* A copy's way into the journal, as it is published. */
#pragma once

#include "pipeline/session.h"

/* Takes the place of the sink's `publish` in a session that has a scribe. The journal then has the
 * table as it was at the copy's start, so that its parked changes can follow. */
MUST_CHECK bool adoption_publish(struct session *session, const struct table *table,
                                 struct error *err);
