/* One run of the applier, from a stored checkpoint until something fails. What it holds in memory
 * is ahead of the sink, so after a failure a new session starts from what the sink has.
 * Everything here belongs to the applier's thread. */
#pragma once

#include "base/map.h"
#include "pipeline/loader.h"
#include "pipeline/meter.h"
#include "pipeline/outage.h"
#include "pipeline/reader.h"

/* A table, with what is not stored about it. */
struct entry {
    struct table *table;
    struct job *job;
    bool touched;        /* the source changed it since the job was submitted */
    int64_t due_ms;      /* the next try of its copy or publication waits for this */
    int64_t delay_ms;    /* the backoff between those tries */
    uint64_t rows;       /* loaded by its copy */
    uint64_t first_rows; /* the first count of them that the meter saw, and when */
    int64_t first_rows_ms;
    char *first_change; /* a position before one came while its schema was not yet known */
    uint32_t after_id;  /* its copy starts after this table's */
    int64_t denied_ms;  /* how long its copy has waited for grants */
    unsigned unsound_copies;
    bool parking; /* it has changes in the session's `parked` */
};

struct session {
    const struct pipeline_options *options;
    const struct source_ops *source;
    const struct sink_ops *sink;
    struct sink_conn *conn;
    struct stop *stop;
    struct feed *feed;
    struct reader *reader;
    struct loader *loader;
    struct scribe *scribe; /* NULL with no journal */

    struct checkpoint checkpoint;
    struct map by_id;     /* owns the entries */
    struct map by_epoch;  /* those that are streaming or copying */
    bool written;         /* rows or table states wait for a commit */
    bool moved;           /* the position does */
    bool journal_refused; /* it could not be opened */
    bool needs_sweep;
    bool has_news;          /* a failure or a gap is to be told after the commit */
    char *gap;              /* that gap's cause, or NULL */
    int64_t sent_version;   /* of the last commit */
    uint64_t sent_changes;  /* the gauge, at that commit */
    int64_t stored_version; /* of the last one that is known to have succeeded */
    char *sent_position;    /* of the last commit, until it is known to have succeeded */

    struct meter meter;

    struct record_reader *records;
    struct stamp stamp;         /* of the transaction being applied, and its last change */
    struct prepared *preparing; /* that transaction, if its outcome comes later */
    struct buffer ahead;        /* its RECORD_CASCADE_AHEAD records */
    struct buffer scratch;
    struct buffer parked;
    struct buffer parked_epochs;
    struct buffer provenance; /* its RECORD_PROVENANCE, or empty */
    bool provenance_parked;   /* that is the last one in `parked` */

    bool attached;
    bool held;             /* the log has a gap, and on_gap says to wait */
    struct survey *survey; /* from the last connection, until the stream has reached it */
    struct outage log_outage;
    struct outage copy_outage;
    int64_t denied_since_ms; /* since when the source has refused some table; or 0 */

    size_t copying; /* tables in that state */
    int64_t copies_due_ms;
    int64_t copies_delay_ms;
    struct progress progress; /* of the published ones, since none was copying */
    int64_t copies_began_ms;
    int64_t reported_ms;
};

/* What a session should know of the ones before it. */
struct history {
    bool began;           /* one has started */
    bool progressed;      /* one has moved on or caught up since the caller cleared this */
    bool paused;          /* the last election found the stream so */
    bool gave_up;         /* the source stayed away */
    bool journal_failed;  /* the last one ended as the journal could not be opened or written */
    struct error verdict; /* if its table_id is set: what that table did to the last one */
    size_t failed_tables;
};

/* Takes the checkpoint over. True once stopped or caught up. */
bool session_run(const struct pipeline_options *options, struct sink_conn *conn,
                 struct checkpoint checkpoint, struct history *history, struct stop *stop,
                 struct error *err);

MUST_CHECK bool session_commit(struct session *session, struct error *err);

/* The last commit has succeeded. */
void session_note_stored(struct session *session);

/* Whether the outcome of the last commit is not yet known. */
bool session_is_ahead(const struct session *session);

/* Whether the stream has passed a position. */
bool session_covers(const struct session *session, const char *position);
