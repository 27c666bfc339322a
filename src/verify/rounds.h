/* Tells the first pass's suspects that really differ from those that only lagged. */
#pragma once

#include "verify/scan.h"

/* Judges every suspect, and mends it if the options say so. If the sink refuses that, *refused is
 * set, `err` says why, and the judging is still completed. */
MUST_CHECK bool rounds_run(struct comparison *comparison, bool *refused, struct error *err);
