/* The first thing that is wrong with a stream, and what to change where. */
#pragma once

#include "monitor/status.h"

/* The lag above which a stream counts as behind, on top of its batch.interval. */
#define DIAGNOSIS_MAX_LAG_MS 60000

/* The servers' own checks. They are costly, so a periodic caller keeps them for a minute or so.
 * Zeroed, it has no findings. */
struct examination {
    struct report source;
    struct report sink;
};

/* Replaces the findings. Either server may be NULL. It uses connections of its own. */
void examination_run(struct examination *exam, struct source *source, struct sink *sink,
                     struct stop *stop);
void examination_free(struct examination *exam);

struct symptoms {
    const struct examination *exam; /* or NULL, to leave those checks out */
    struct sink *sink;
    struct sink_conn *conn;      /* NULL if connecting failed */
    const struct status *status; /* NULL if connecting or status_gather failed */
    const struct error *failure; /* and then why */
    int64_t max_lag_ms;
};

struct diagnosis {
    struct arena arena;
    /* NULL if nothing is wrong. Else the first that applies, of those in diagnosis_checks.c. */
    const char *check;
    const char *summary; /* one sentence, with no finding too */
    const char *detail;  /* or NULL */
    const char *where;   /* "source", "warehouse", "agent" or "output"; NULL with no finding */
    const char *fix;     /* NULL with no finding */
    const char **tables; /* those affected */
    size_t table_count;
    const char **views; /* in the sink, that read those tables */
    size_t view_count;
    bool conn_failed; /* the caller should close the connection */
};

/* One or two quick queries to the sink, and no I/O to the source. It cannot fail: a sink that does
 * not answer is a finding. It keeps nothing of the symptoms. */
void diagnosis_make(const struct symptoms *symptoms, struct diagnosis *out);

/* A new reference: {ok, check, summary, detail, where, fix, tables: [], views: []} */
json_t *diagnosis_json(const struct diagnosis *diagnosis);

void diagnosis_free(struct diagnosis *diagnosis);
