/* One round of work on slots, which logs in to the source at most once, and only if it must. */
#pragma once

#include "model/sink.h"

/* Set the members down to `stop`, and zero the rest. All are borrowed. */
struct upkeep {
    const char *stream;
    const struct source_slot_ops *slots;
    const struct slot_terms *terms; /* by this process's settings */
    struct source *source;          /* NULL if there is none with slots, and `failure` says why */
    struct sink *sink;
    struct sink_conn *conn;
    struct stop *stop;

    struct arena arena;
    struct source_conn *source_conn;
    bool is_cut_off;
    struct error failure;
};

/* See source_slot_ops. */
MUST_CHECK bool upkeep_act(struct upkeep *upkeep, const struct slot_claim *claim,
                           enum slot_action action, struct slot_state *out, struct error *err);

/* Ends the round. Another may follow. */
void upkeep_end(struct upkeep *upkeep);
