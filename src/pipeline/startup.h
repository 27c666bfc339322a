/* What a session does before its first batch. */
#pragma once

#include "pipeline/session.h"

/* Brings the stored tables in line with the settings, the journal and the last session's end, and
 * starts the reader and the loaders. */
MUST_CHECK bool startup_run(struct session *session, struct history *history, struct error *err);
