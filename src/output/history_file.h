/* An output's history, in a file beside its cursor. */
#pragma once

#include "output/history.h"

/* With no file, it is empty. Free `out` either way. */
MUST_CHECK bool history_load(const char *dir, const char *output, uint64_t journal_id,
                             struct history *out, struct error *err);

/* Durable, and free unless it has changed. For whoever holds the cursor. */
MUST_CHECK bool history_save(const char *dir, const char *output, struct history *history,
                             struct error *err);
