/* What operators do to a stream from any host, and the trail that they and the agent leave. */
#pragma once

#include "model/schema.h"

enum trail_event {
    TRAIL_PAUSE,
    TRAIL_RESUME,
    TRAIL_RESNAPSHOT,
    TRAIL_DROP_STREAM,
    TRAIL_FORGET,
    TRAIL_REPAIR,
    TRAIL_COPY_BEGUN,
    TRAIL_COPY_PUBLISHED,
    TRAIL_TABLE_FAILED,
    TRAIL_TABLE_DROPPED,
    TRAIL_TABLE_TRUNCATED,
    TRAIL_SCHEMA_CHANGED,
    TRAIL_GAP,
    TRAIL_SLOT_DROPPED,
    TRAIL_CLEANUP_DONE,
    TRAIL_CLEANUP_RESOLVED,
    TRAIL_EVENT_COUNT,
};

enum {
    /* Of each event in each stream, so that a flood of one pushes out no other. */
    TRAIL_KEPT_ENTRIES = 10000,
    TRAIL_TRIM_EVERY = 100,
};

const char *trail_event_name(enum trail_event event);

struct trail_entry {
    enum trail_event event;
    struct table_name table; /* as at the source; zeroed for the whole stream */
    const char *detail;      /* or NULL; never a row's value, a key or the text of DDL */
    bool unless_repeated;    /* left out if the table's, or the stream's, last one says the same */
};

struct control_state {
    bool exists;
    bool running; /* an agent holds the election */
    bool paused;
    bool obeyed; /* no agent is yet to act on the last pause or resume */
};

/* What dropping a stream removes, and what it keeps. */
struct remains {
    uint64_t kept_tables;
    uint64_t copies; /* that are not published */
    uint64_t parked_bytes;
};

struct sink_conn;

struct sink_control_ops {
    /* Adds to the connection's transaction, with the time and who this process is. */
    void (*record)(struct sink_conn *conn, const struct trail_entry *entry);

    /* The rest are for any process, outside a transaction. All but `look` need the stream to
     * exist. */
    bool (*look)(struct sink_conn *conn, struct control_state *out, struct error *err);

    /* Once a pause is stored, no commit of the applier succeeds. Its take_requests and elect are
     * ERROR_PAUSED, and by calling elect it says that it has stopped all work. */
    bool (*set_paused)(struct sink_conn *conn, bool paused, bool *changed, struct error *err);

    bool (*measure)(struct sink_conn *conn, struct remains *out, struct error *err);

    /* Keeps the published tables, for a later stream of this name, and adds a clean-up for its
     * slot, if it has one. ERROR_BUSY if an agent runs. */
    bool (*drop)(struct sink_conn *conn, struct error *err);
};

/* The ERROR_PAUSED. Returns false. */
static inline bool control_refuse_paused(struct error *err)
{
    error_set(err, ERROR_PAUSED, "the stream is paused");
    return error_hint(err, "Run \"tailrace resume\" to let it go on.");
}
