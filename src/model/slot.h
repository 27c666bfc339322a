/* A slot is what makes a source keep its log for one stream, for as long as it exists. So one that
 * nobody reads must go: after a long pause, and with its stream. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/control.h"

/* What an agent leaves with the stream, for commands that are not given its settings. */
struct slot_terms {
    const char *name;   /* NULL if the source has no slots */
    const char *server; /* its URL, safe to print */
    int64_t max_pause_ms;
    int64_t max_pause_bytes;
};

/* A plain value. Zeroed, nothing is known. */
struct slot_state {
    enum {
        SLOT_UNKNOWN,
        SLOT_KEPT,
        SLOT_MISSING,
        SLOT_LOST, /* the server has removed log that it needs */
    } condition;
    int64_t retained_bytes; /* of log, while it is kept */
    int64_t safe_bytes;     /* more log than this may lose it; -1 with no limit */
    bool serves_a_stream;   /* it exists, with all else that a stream needs at the source */
    enum {
        SLOT_OURS,
        SLOT_IN_USE,    /* a live stream seems to have it */
        SLOT_OTHERS,    /* it is surely another stream's */
        SLOT_ELSEWHERE, /* this is not the server that has it */
    } owner;
};

/* The slot that a stream, which has no agent at work, left at a position. */
struct slot_claim {
    const char *stream;
    const char *position; /* NULL if it never stored one */
    bool unmoved;         /* one that has been read past the position is in use */
};

enum slot_action {
    SLOT_LOOK,
    SLOT_TEND, /* look, and keep what the stream has made from failing the source's writers */
    SLOT_DROP,
    SLOT_DROP_ALL, /* and all else that the stream made at the source */
};

struct source_conn;

struct source_slot_ops {
    /* No I/O. Results are in the arena. */
    const char *(*name)(struct arena *arena, const char *stream);
    const char *(*drop_sql)(struct arena *arena, const char *stream); /* one statement a line */
    bool (*same_server)(const char *position, const char *other);

    /* Fails, and changes nothing, unless the slot is ours or missing; `out` is filled even then.
     * ERROR_BUSY if some process reads it. The connection stays usable, but after ERROR_RETRY. */
    bool (*act)(struct source_conn *conn, const struct slot_claim *claim, enum slot_action action,
                struct slot_state *out, struct error *err);
};

/* A dropped stream's slot, which is yet to be removed. */
struct cleanup {
    int64_t id;
    const char *stream;
    const char *slot;
    const char *server;
    const char *position; /* or NULL */
    int64_t since_us;
    int64_t attempts;
    int64_t tried_us;   /* or 0 */
    const char *reason; /* why the last attempt failed, or NULL */
    bool in_use;        /* as that attempt found it */
};

/* For any process, outside a transaction. Dropping a stream that has a slot adds a clean-up. */
struct sink_slot_ops {
    /* If the stream is still paused, stores REQUEST_AFRESH, unless it is there, and sets *stored.
     */
    bool (*give_up)(struct sink_conn *conn, const char *why, bool *stored, struct error *err);

    /* Those of all streams, newest first, in the arena. */
    bool (*list)(struct sink_conn *conn, struct arena *arena, struct cleanup **out, size_t *count,
                 struct error *err);

    /* Counts an attempt, and stores the clean-up's `reason` and `in_use`. */
    bool (*park)(struct sink_conn *conn, const struct cleanup *cleanup, struct error *err);

    /* Removes it. The entry, or NULL, goes into its stream's trail, unless it was gone. */
    bool (*finish)(struct sink_conn *conn, const struct cleanup *cleanup,
                   const struct trail_entry *entry, struct error *err);
};
