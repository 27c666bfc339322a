/* What reports ask of a sink and a source. None of it is needed to run a stream. */
#pragma once

#include "model/sink.h"

/* For a duration or an amount that is not known. */
#define UNKNOWN (-1)

/* A stream as its sink has it. Every age is by the sink's clock, at one instant. */
struct observation {
    struct inspection inspection;
    int64_t lag_ms; /* since the streaming tables were last known to equal the source */
    /* The same for each of the checkpoint's tables, in its order. For one that has never
     * streamed, it is since the stream learnt of it. */
    int64_t *table_lag_ms;
    int64_t silent_ms;      /* since the last commit */
    const char *agent_host; /* of the agent that was last elected; or NULL */
    int64_t agent_pid;
    const char *agent_version;
    int64_t elected_ms;     /* since then */
    struct slot_terms slot; /* that agent's */
};

/* A session in the sink that holds the stream up. */
struct blocker {
    const char *who;        /* a phrase: its process, role and application, but never its query */
    int64_t pid;            /* 0 if it has no process */
    int64_t transaction_ms; /* the age of its transaction, or UNKNOWN */
    int64_t waited_ms;      /* how long the agent has waited for it just now, or UNKNOWN */
    const char *object;     /* what it has locked, or NULL */
    uint32_t table_id;      /* if that is one of the stream's tables */
    const char *remedy;     /* the statement that ends it */
};

/* For any process. All results but the checkpoint are in the arena. */
struct sink_report_ops {
    /* The names of all streams, in order. */
    bool (*streams)(struct sink_conn *conn, struct arena *arena, const char ***names, size_t *count,
                    struct error *err);

    /* Of any stream. ERROR_BUSY, with the connection still usable, if its state stays locked. */
    bool (*observe)(struct sink_conn *conn, const char *stream, struct arena *arena,
                    struct observation *out, struct error *err);

    /* The worst blocker of the sink's own stream; out->who is NULL if there is none. It waits for
     * no lock. The checkpoint is an observed one, or empty. */
    bool (*blocker)(struct sink_conn *conn, const struct checkpoint *checkpoint,
                    struct arena *arena, struct blocker *out, struct error *err);

    /* The names of the views that read any of these tables, directly or not, in order. */
    bool (*views)(struct sink_conn *conn, const uint64_t *table_ids, size_t table_count,
                  struct arena *arena, const char ***names, size_t *count, struct error *err);
};

/* How long a source keeps the log that follows a position. */
struct retention {
    bool expires;          /* false if the log is kept until someone removes it */
    int64_t left_ms;       /* if it expires: until the oldest part may go; or UNKNOWN */
    int64_t backlog_bytes; /* of log after the position, or UNKNOWN */
    const char *setting;   /* the name of the one that decides it; static */
    struct slot_state slot;
};
