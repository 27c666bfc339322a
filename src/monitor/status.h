/* A stream's status: gathered from the sink, and optionally the source. doc/status.md has the
 * meaning of each field. Any thread may call these, with a connection that it keeps. */
#pragma once

#include <jansson.h>

#include "model/observation.h"
#include "monitor/delivery.h"

enum copy_phase {
    COPY_WAITING,    /* for its turn, or for its start at the source */
    COPY_LOADING,    /* rows are being read */
    COPY_PUBLISHING, /* all are loaded */
    COPY_LOCKED_OUT, /* a lock in the sink keeps it from being published */
};

struct table_status {
    const struct table *table; /* state, copies, reason, error, target and so on */
    const char *name;          /* "db.table" */
    int64_t lag_ms;            /* or UNKNOWN */

    /* While it is copying. */
    enum copy_phase phase;
    uint64_t rows;
    uint64_t expected_rows; /* an estimate, and never less than `rows` */
    unsigned percent;       /* at most 99 */
    uint64_t rows_per_s;
    int64_t left_ms; /* or UNKNOWN */
};

/* What the source says of the log that the stream needs. A plain value, which a caller may keep
 * and assign to a later status. Zeroed, it was not asked. */
struct log_outlook {
    enum {
        LOG_NOT_ASKED,
        LOG_UNANSWERED, /* see `error` */
        LOG_GONE,       /* the log has a gap; see `error` */
        LOG_KEPT,       /* see `retention` */
    } state;
    struct retention retention; /* has no `setting` if the source has not told it */
    struct error error;
};

struct status {
    struct arena arena;
    const char *stream;
    const char *state;           /* "running", "paused" or "stopped" */
    const char *paused_since;    /* in ISO 8601, or NULL */
    const char *position;        /* as people know it, or NULL */
    int64_t lag_ms;              /* or UNKNOWN */
    uint64_t changes;            /* applied or parked in the stream's whole life; it never falls */
    double changes_per_s;        /* lately; 0 unless an agent is committing */
    bool is_measured;            /* the checkpoint's gauges are recent */
    const char *waiting_for;     /* why the agent cannot read the source, or NULL */
    struct table_status *tables; /* by name */
    size_t table_count;
    struct log_outlook log;
    struct cleanup *cleanups; /* of all the sink's streams, newest first */
    size_t cleanup_count;
    struct delivery delivery;
    struct observation seen; /* seen.inspection has exists, running and paused */
};

/* A few quick queries to the sink, and no I/O to the source. Free the status either way. After
 * any failure but ERROR_BUSY, close the connection. */
MUST_CHECK bool status_gather(struct source *source, struct sink *sink, struct sink_conn *conn,
                              const char *stream, struct status *out, struct error *err);

/* Fills status->log on a connection of its own, and gives up after patience_ms. It costs a login
 * or two, so a periodic caller should ask about once a minute. */
void status_ask_source(struct status *status, struct source *source, int64_t patience_ms,
                       struct stop *stop);

/* With no agent at work, the limits on a pause are those of whoever enforces them next. */
void status_adopt_limits(struct status *status, const struct slot_terms *terms);

/* When a paused stream's slot is due to be dropped, in microseconds since 1970; else 0. */
int64_t status_slot_drop_us(const struct status *status);

/* "kept", "lost", "missing", "dropped" (for a long pause) or "unknown". */
const char *status_slot_state(const struct status *status);

/* Why the stream is not within the limit, in the status's arena; or NULL if it is. */
const char *status_breach(struct status *status, int64_t max_lag_ms);

/* Adds time in which nothing more could be learnt to every lag. */
void status_age(struct status *status, int64_t elapsed_ms);

/* For people: "0.4s", "3m 20s" or "unknown". */
const char *status_lag_text(struct arena *arena, int64_t lag_ms);

const char *copy_phase_name(enum copy_phase phase);

/* A new reference. Whatever is not known is null.
 *
 *   stream, state, paused_since, position, lag_seconds, changes, changes_per_second, waiting_for,
 *   agent: null or {host, pid, version, uptime_seconds},
 *   log: null or {state: "kept" | "gone" | "unknown", expires, purge_seconds, backlog_bytes,
 *                 error},
 *   slot: null or {name, state, retained_bytes, safe_bytes, drop_at, max_pause_bytes},
 *   parked_cleanups,
 *   journal, outputs: see delivery_add_json,
 *   tables: [{name, state, copies, error, reason, target, substitutes, replaced_nuls,
 *             replaced_dates, lag_seconds,
 *             copy: null or {phase: "waiting" | "loading" | "publishing" | "locked_out", rows,
 *                            expected_rows, percent, rows_per_second, seconds_left}}] */
json_t *status_json(const struct status *status);

void status_free(struct status *status);
