/* Sees each copy through, between the applier's batches. */
#pragma once

#include "pipeline/session.h"

/* Notes the starts, ends and failures of the loader's jobs in the tables' states. */
void copies_collect(struct session *session);

/* On reaching a server whose log ends at `head`: starts again each copy that was begun or ended at
 * a position which this server never reached. */
void copies_check_source(struct session *session, const char *head);

/* After a commit, so that an epoch is stored before any row is loaded under it: submits the next
 * jobs, and publishes each loaded copy whose end the stream has passed. */
MUST_CHECK bool copies_advance(struct session *session, struct error *err);

/* Removes what published and abandoned copies left in the sink, and beside the journal. */
MUST_CHECK bool copies_sweep(struct session *session, struct error *err);
