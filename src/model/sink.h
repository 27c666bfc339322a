/* Where changes and the checkpoint go. The pipeline knows it by this interface alone.
 *
 * A connection's writes form one transaction, which the first of them opens and `commit` ends.
 * Writes may be buffered, so any later call may report an earlier one's failure. A failure that
 * one table caused is ERROR_TABLE, ERROR_STALE or ERROR_BUSY with the error's table_id set, and
 * the connection is usable again after `rollback`. After any other, close it: a commit whose
 * reply was lost may have succeeded. A raised stop fails a call with ERROR_RETRY. */
#pragma once

#include "base/stop.h"
#include "model/checkpoint.h"
#include "model/control.h"
#include "model/names.h"
#include "model/record.h"
#include "model/report.h"
#include "model/rule.h"
#include "model/source.h"
#include "model/stamp.h"

/* What a schema change at the source may do to the sink's tables. */
enum schema_policy {
    SCHEMA_FOLLOW,
    SCHEMA_ADDITIVE, /* the sink drops no column */
    SCHEMA_HOLD,     /* the pipeline fails a table at a drop, a rename or a narrowing */
};

/* Borrowed by the sink for its whole life. */
struct sink_options {
    const char *stream;
    const char *url;
    struct secret password;
    uint64_t batch_bytes;  /* the most memory for buffered changes */
    int64_t timeout_ms;    /* a connection that is silent for this long is dead */
    int64_t takeover_ms;   /* a standby replaces an agent that is silent for this long */
    bool durable_position; /* the source discards its log up to each committed position */
    enum schema_policy schema_policy;
    const struct rules *rules; /* for history_keep; or NULL */
    int64_t (*history_keep_ms)(const struct rules *rules, const struct table *table);
    struct names grant_select; /* roles that may read the tables */
    struct names schemas;      /* where tables go, as far as the settings tell; for `check` */
    struct slot_terms slot;    /* stored at each election */
};

/* Something that an operator asked for, kept until an agent's commit takes it. */
struct request {
    uint32_t table_id; /* the table to copy again, or REQUEST_AFRESH */
};

enum {
    REQUEST_AFRESH = 0, /* the slot was given up: forget the position, and copy every table */
};

/* A range of a copy that is loaded. Ranges are numbered from 0 in key order. */
struct loaded_range {
    uint64_t number;
    struct key_range range;
    uint64_t rows;
    const char *seen; /* a position that covers all that its rows show */
};

/* What any process can see of a stream. */
struct inspection {
    bool exists;
    bool running; /* an agent holds the election */
    bool paused;
    int64_t paused_us;            /* since when, by the sink's clock */
    bool slot_given_up;           /* a REQUEST_AFRESH waits */
    struct checkpoint checkpoint; /* a table with a waiting request shows as TABLE_COPYING */
};

/* Gets parked bytes, borrowed for the call. It may call `apply`, `cascade` and `park`. */
typedef bool parked_consumer(void *context, struct span bytes, struct error *err);

struct sink;      /* shared by all threads */
struct sink_conn; /* used by one thread at a time */

struct sink_ops {
    void (*free)(struct sink *sink);
    void (*check)(struct sink *sink, struct stop *stop, struct report *report);
    struct sink_conn *(*connect)(struct sink *sink, struct stop *stop, struct error *err);
    void (*close)(struct sink_conn *conn);

    /* For any process. Neither creates the stream. The caller frees the checkpoint. */
    bool (*inspect)(struct sink_conn *conn, struct inspection *out, struct error *err);
    bool (*request)(struct sink_conn *conn, const struct request *requests, size_t count,
                    struct error *err);

    /* For the applier. */

    /* Makes this the stream's only writer until it closes, creating the stream if need be, and
     * loads the checkpoint. ERROR_BUSY if another agent is, and ERROR_PAUSED if this one is but
     * must wait; the connection may then ask again. */
    bool (*elect)(struct sink_conn *conn, struct checkpoint *out, struct error *err);

    /* The waiting requests, which the next commit removes. The caller frees the array. Called
     * several times a second; it also notices a dead connection, and a pause (ERROR_PAUSED). */
    bool (*take_requests)(struct sink_conn *conn, struct request **out, size_t *count,
                          struct error *err);

    /* Sets *remedy to a sentence with the grants that writing the table lacks, for the caller to
     * free, or to NULL. */
    bool (*missing_rights)(struct sink_conn *conn, uint32_t table_id, char **remedy,
                           struct error *err);

    /* An insert, update, delete, RECORD_TRUNCATE or RECORD_ALTER, for a published table. Versions
     * rise. In a table with a key, the rows of an update or a delete may have absent values
     * outside it; no other row has any. Absent means unchanged, and such an update of a missing row
     * does nothing. With no key, a missing row is ERROR_STALE, by the commit at the latest.
     * A table that stays locked is ERROR_BUSY. */
    bool (*apply)(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                  struct stamp stamp, struct error *err);

    /* Performs a cascade's record on its table, and goes on through the foreign keys of the
     * tables in `reach`, and of no others. ERROR_STALE for a table where it would be unsafe. */
    bool (*cascade)(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                    const uint32_t *reach, size_t reach_count, struct stamp stamp,
                    struct error *err);

    /* Stores bytes that hold changes of these epochs. */
    bool (*park)(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                 struct span bytes, struct error *err);

    /* Hands back, in the order parked and in bounded memory, all bytes of any of the epochs. */
    bool (*unpark)(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                   parked_consumer *consume, void *context, struct error *err);

    /* Readies a published table for its parked changes. Then `unpark` waits only a moment for a
     * lock, and reports their failures itself. */
    bool (*resume)(struct sink_conn *conn, uint32_t table_id, struct error *err);

    /* Makes the table equal to its finished copy, with the copy's schema; later calls of `apply`
     * follow that schema. It keeps all that users made. */
    bool (*publish)(struct sink_conn *conn, const struct table *table, struct error *err);

    /* After `publish` and the parked changes, for a history table whose copy may have shown some of
     * them already: takes out the copied states that came too early. With `merged`, the changes of
     * several transactions were applied as one, and no copied state that they ended is kept. */
    bool (*settle)(struct sink_conn *conn, const struct table *table, bool merged,
                   struct error *err);

    /* Deletes some of the states that are older than their history_keep, if it is time to, or else
     * `all` of them. It commits by itself, and does nothing while a transaction is open. */
    bool (*expire)(struct sink_conn *conn, const struct checkpoint *checkpoint, bool all,
                   struct error *err);

    /* Removes the parked changes and loaded rows of every epoch but these. What a loader still
     * has locked is left for a later call. */
    bool (*sweep)(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                  struct error *err);

    /* Commits all writes with the checkpoint, unless another writer has moved it. */
    bool (*commit)(struct sink_conn *conn, const struct checkpoint *checkpoint, struct error *err);
    /* The same, but it does not wait for the outcome, so the next batch is gathered while this one
     * is written. If it fails, so does the next commit or take_requests at the latest, and nothing
     * after it is committed. */
    bool (*commit_ahead)(struct sink_conn *conn, const struct checkpoint *checkpoint,
                         struct error *err);
    bool (*rollback)(struct sink_conn *conn, struct error *err);

    /* For loaders, on other connections than the applier's. Each call of load_open, load_end and
     * load_finish commits by itself. After any failure, close the connection. */

    /* Makes room for the epoch's rows, unless it exists, and lists its loaded ranges by number.
     * ERROR_TABLE if the table could never be published, as when its name is someone else's. */
    bool (*load_open)(struct sink_conn *conn, uint32_t table_id, uint64_t epoch,
                      const struct copy *copy, struct arena *arena, struct loaded_range **ranges,
                      size_t *range_count, struct error *err);

    /* One range: its rows, and the note that it is loaded, commit together. A range's number is
     * accepted only once. */
    bool (*load_begin)(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                       struct error *err);
    bool (*load_row)(struct sink_conn *conn, const struct value *row, struct error *err);
    bool (*load_end)(struct sink_conn *conn, const struct loaded_range *range, struct error *err);

    /* After the last range: builds the key. Safe to repeat. */
    bool (*load_finish)(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                        struct error *err);

    const struct sink_audit_ops *audit;     /* see audit.h */
    const struct sink_report_ops *report;   /* see observation.h */
    const struct sink_control_ops *control; /* see control.h */
    const struct sink_erasure_ops *erasure; /* see erasure.h */
    const struct sink_witness_ops *witness; /* see witness.h */
    const struct sink_slot_ops *slot;       /* see slot.h */
};

/* The first member of each implementation's own struct. */
struct sink {
    const struct sink_ops *ops;
};

/* False for a stream with no warehouse, whose sink keeps only its state. */
static inline bool sink_keeps_rows(const struct sink *sink)
{
    return sink->ops->audit != NULL;
}
