/* The journal and its outputs, as the checkpoint's mark tells of them. No I/O. */
#pragma once

#include <jansson.h>

#include "model/checkpoint.h"
#include "model/journal.h"

/* Zeroed, it is that of a stream with no journal. */
struct delivery {
    bool has_journal;
    bool is_stopped; /* no agent runs */
    struct journal_state journal;
    int64_t *lags_ms; /* for each output, how long its oldest undelivered event has waited */
};

/* All of it is in the arena. ERROR_DATA for a damaged mark. */
MUST_CHECK bool delivery_read(const struct checkpoint *checkpoint, bool running, int64_t now_us,
                              struct arena *arena, struct delivery *out, struct error *err);

/* Adds time to the lag of each output that has events waiting. */
void delivery_age(struct delivery *delivery, int64_t elapsed_ms);

/* The output with the most events waiting, or NULL if none has any. */
const struct output_state *delivery_slowest(const struct delivery *delivery);

int64_t delivery_lag_ms(const struct delivery *delivery, const struct output_state *output);

/* "failing", "stopped" or "delivering". */
const char *delivery_state_name(const struct delivery *delivery, const struct output_state *output);

/* Sets two fields of a status:
 *
 *   journal: null or {bytes, max_bytes, full, events, version},
 *   outputs: [{name, state, lag_seconds, pending_events, pending_bytes, error}] */
void delivery_add_json(const struct delivery *delivery, json_t *status);

uint64_t delivery_kept_events(const struct delivery *delivery);
