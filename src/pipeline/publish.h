/* Ends copies: makes a loaded table, and the changes parked for it, visible in one transaction. */
#pragma once

#include "pipeline/session.h"

/* For a table whose copy has an end. Does nothing until the stream has passed that, and those of
 * the tables bonded to it. Call it between transactions. */
MUST_CHECK bool publish_when_ready(struct session *session, struct entry *entry, struct error *err);
