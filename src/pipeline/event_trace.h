/* Follows one row through a journal's events, and says what is to become of each. Pure.
 *
 * All events go through event_trace_survey, again for as long as event_trace_rewind says so, and
 * then through event_trace_judge. The rows of unpublished copies have sequence 0. */
#pragma once

#include "pipeline/aliases.h"
#include "pipeline/trace.h"

/* What the events say of the row. */
struct sighting {
    uint64_t events;
    uint64_t staged;
    uint64_t last;       /* the sequence of its last event */
    uint64_t copies;     /* that it has in the end; at most one with a key */
    uint64_t unsearched; /* events of its table under a definition that the name does not fit */
};

/* One output. */
struct recipient {
    const char *name;
    uint64_t delivered; /* its cursor */
    uint64_t passed;    /* how many of the row's events are behind that */
};

enum event_fate {
    EVENT_STAYS,
    EVENT_GOES,
    EVENT_KEEPS_KEY,
    EVENT_LOSES_BEFORE,
};

/* Set the first group, and zero the rest. */
struct event_trace {
    const struct row_name *name;
    bool is_checked; /* the name is known to be the table's whole key, if it has one */
    const struct checkpoint *checkpoint;
    struct table_name table;
    struct recipient *recipients;
    size_t recipient_count;

    struct sighting seen;

    /* From event_trace_judge. */
    bool kept_deletion; /* with its key alone, for an output that has yet to send it */
    uint64_t unsent;    /* events of a table with no key, kept whole for such an output */

    struct aliases aliases;
    size_t renames_known; /* when this survey began */
    uint64_t surveyed;    /* the last sequence */
    struct buffer image;  /* the row's last values, while they are known; bytes are not kept */
    struct arena arena;
    struct row_match match; /* under the last schema that was met; it holds a reference */
    size_t match_renames;
    bool matchable;
};

void event_trace_survey(struct event_trace *trace, const struct event *event);

/* True if the survey has learnt of earlier names, and is reset to be made again. */
bool event_trace_rewind(struct event_trace *trace);

/* A `live` row keeps its present state. Events that the survey did not see stay. */
enum event_fate event_trace_judge(struct event_trace *trace, const struct event *event, bool live);

void event_trace_free(struct event_trace *trace);
