/* Gives each record its version, and sends it where its table's state says: to the sink, to be
 * parked, or nowhere. */
#pragma once

#include "pipeline/session.h"

MUST_CHECK bool apply_segment(struct session *session, struct segment *segment, struct error *err);
