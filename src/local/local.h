/* The sink of a stream that has no warehouse. It keeps no rows: only the checkpoint and what goes
 * with it, in the SQLite file local.db in the journal's folder. */
#pragma once

#include "model/sink.h"

/* Borrows both. No I/O. */
struct sink *local_new(const struct sink_options *options, const char *dir);

/* Whether a stream without a warehouse keeps its state in the folder. */
bool local_has_state(const char *dir);
