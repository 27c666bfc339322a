/* What the warehouse's files share: a connection and its transaction. */
#pragma once

#include "base/map.h"
#include "model/sink.h"
#include "model/witness.h"
#include "postgres/pg.h"
#include "warehouse/changes.h"
#include "warehouse/encode.h"

/* The range that a loader is sending. */
struct load {
    struct layout *layout;
    uint32_t table_id;
    uint64_t epoch;
    int64_t version;
    size_t field_count; /* of a row, with the _cdc_ ones */
    struct replacements replaced;
};

/* How far history_keep's round of the tables is. */
struct expiry {
    int64_t due_ms;
    size_t next_table;
    bool warned;
};

/* Who is told of the rows that cascades and copies change; see witness.h. */
struct onlooker {
    witness *tell; /* or NULL */
    void *context;
    struct arena arena; /* for one row */
};

struct sink_conn {
    const struct sink_options *options;
    struct pg *pg;
    struct arena scratch; /* for one call's SQL */
    struct buffer bytes;  /* encoded values on their way */
    bool in_transaction;
    uint32_t written_table; /* the last one in this transaction, or 0 */
    bool wrote_several;
    bool trusts_keys; /* in this transaction; see lookalike_caused_copy */
    bool resuming;    /* it replays the changes that waited for a lock */

    atomic_int_fast64_t *writer_pid; /* of the session in which this sink was last elected */
    int64_t writer_spoke_us;  /* a standby's: when the writer last began or ended a statement */
    int64_t writer_silent_ms; /* and since when it has seen that time */

    /* The applier's. */
    bool committing;         /* the outcome of a checkpoint's commit is yet to be read */
    int64_t sequence;        /* of the checkpoint, as this connection last wrote it */
    struct buffer requests;  /* uint64_t ids of those taken */
    struct buffer triggered; /* the tables that have users' triggers; see triggers.c */
    bool triggered_is_old;
    int64_t lock_wait_ms; /* in its transactions; 0 on other connections, which use timeout_ms */
    struct map targets;   /* table id to struct target */
    struct changes changes;
    struct expiry expiry;
    struct cascades *cascades;     /* those not yet performed; or NULL */
    struct map cascade_statements; /* hashes of those that are worth preparing */
    struct onlooker onlooker;

    unsigned recorded[TRAIL_EVENT_COUNT]; /* entries that it has added to the trail */

    struct load load;
};

/* Opens the transaction unless it is open. */
void conn_begin(struct sink_conn *conn);

/* A user's deferred constraint fails the COMMIT, and not the statement that broke it. If only one
 * table was noted as written, conn_commit blames that. */
void conn_note_written(struct sink_conn *conn, uint32_t table_id);
void conn_send_commit(struct sink_conn *conn);
MUST_CHECK bool conn_commit(struct sink_conn *conn, struct error *err);
MUST_CHECK bool conn_rollback(struct sink_conn *conn, struct error *err);

/* pg_wait, pg_fetch and pg_stream, with a remedy added to a failure. */
MUST_CHECK bool conn_wait(struct sink_conn *conn, struct error *err);
PGresult *conn_fetch(struct sink_conn *conn, struct error *err);
MUST_CHECK bool conn_stream_rows(struct sink_conn *conn, pg_row_consumer *consume, void *context,
                                 struct error *err);

/* Queues a statement and gives the first column of its first row, or 0 if it has none. */
MUST_CHECK bool conn_fetch_int(struct sink_conn *conn, const char *sql, struct pg_params params,
                               int64_t *out, struct error *err);

/* Adds the remedy for an error's kind, unless it has one. Returns false. */
bool conn_advise(struct error *err);

/* Until the transaction ends; NULL restores the one that it began with. */
void conn_set_lock_timeout(struct sink_conn *conn, const char *timeout);

/* The same, for a lock on the stream's own state, which no table can get round. */
void conn_wait_long_for_locks(struct sink_conn *conn);

/* Holds the planner to index lookups for the session, or frees it until the transaction ends. */
void conn_hold_planner(struct sink_conn *conn);
void conn_free_planner(struct sink_conn *conn, bool freed);

/* Queues a wait for the lock under which all streams create state and claim names. */
void conn_lock_setup(struct sink_conn *conn);

/* The stream's name, and a bigint[] in the scratch arena. */
struct pg_param conn_stream(const struct sink_conn *conn);
struct pg_param conn_numbers(struct sink_conn *conn, const uint64_t *numbers, size_t count);

/* Stands for the stream in its advisory lock and in the names of its shadow tables. */
uint64_t conn_stream_hash(const struct sink_conn *conn);
