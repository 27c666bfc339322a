/* A database that changes come from. The pipeline knows it by this interface alone.
 *
 * A position is text that only its source understands. Every call has a deadline, and a raised
 * stop fails it with ERROR_RETRY. After any failure, close the connection. */
#pragma once

#include "base/secret.h"
#include "base/stop.h"
#include "model/checkpoint.h"
#include "model/filter.h"
#include "model/provenance.h"
#include "model/record.h"
#include "model/report.h"
#include "model/slot.h"

enum tls_mode {
    TLS_PREFERRED,
    TLS_DISABLED,
    TLS_REQUIRED,
    TLS_VERIFY_CA,
    TLS_VERIFY_IDENTITY,
};

enum lock_mode {
    LOCK_AUTO,
    LOCK_TABLES,
    LOCK_GLOBAL,
    LOCK_NONE,
};

struct endpoint {
    const char *host;
    uint16_t port;
};

/* Borrowed by the source for its whole life. Strings that are not set are NULL. */
struct source_options {
    const char *stream;
    const char *url; /* whole, for a client library that reads it itself; else the next three */
    const struct endpoint *hosts;
    size_t host_count;
    const char *user;
    struct secret password;
    enum tls_mode tls_mode;
    const char *tls_ca_file;
    const char *tls_cert_file;
    const char *tls_key_file;
    int64_t timeout_ms;       /* silence for this long means that the connection is dead */
    int64_t failover_wait_ms; /* for a host that lacks transactions, before that is a gap */
    int64_t max_pause_ms;     /* for the checks; see slot_terms */
    enum lock_mode lock;
    bool hold_on_gap;
    bool keeps_no_rows; /* so nothing can work out the cascades that the log leaves out */
    struct filter filter;
};

/* The wanted tables that exist, and a position that covers all that is committed. */
struct survey {
    struct arena arena;
    const char *position;
    struct table_name *tables;
    size_t table_count;
    bool moved;             /* from a log: it is on another server than before */
    int64_t clock_ahead_us; /* from a log: of the source's clock over this host's */
};

enum column_use {
    COLUMN_USED,
    COLUMN_COMPARED, /* before images must have it */
    COLUMN_UNUSED,   /* DDL may do anything to its values, and a new one's may be absent */
};

struct column_rename {
    const char *from;
    const char *to; /* NULL if it is dropped */
};

/* Those of one statement, which take effect together. */
struct column_renames {
    struct column_rename *items;
    size_t count;
};

/* Where a log sends what it reads, on the thread that runs it. A false return ends log_run with
 * that error, and the log must not be run again. */
struct listener {
    void *context;
    /* The log is connected and continues from the last commit (after a RECORD_GAP, if it had to).
     * The listener takes the survey's arena over. */
    bool (*attached)(void *context, struct survey *survey, struct error *err);
    /* Adds to the open transaction. The record is only borrowed. */
    bool (*record)(void *context, const struct record *record, struct error *err);
    /* Ends the open transaction, which may be empty. `time_us` is its commit time, or for a
     * quiet log the time up to which nothing is missing, or 0 if neither is known. It is by the
     * source's clock. */
    bool (*commit)(void *context, const char *position, int64_t time_us, struct error *err);
    /* A savepoint in the open transaction, and a return to one. 0 is the transaction's start. */
    uint64_t (*mark)(void *context);
    void (*rewind)(void *context, uint64_t mark);

    /* For a journal: before images have all the values that the log has, no update changes a key
     * and leaves values absent, and each transaction ends with a RECORD_PROVENANCE. */
    bool in_full;

    /* The rest may be NULL. */

    /* On copy_begin's thread, before it takes a lock or the log follows the table under `epoch`.
     * A false return fails copy_begin. */
    bool (*admit)(void *context, struct schema *schema, uint64_t epoch, struct error *err);
    /* The open transaction renames a table, wanted or not, or renames or drops its columns, or
     * both. It comes before any record of that, and also if the table is to be copied instead. */
    void (*rename)(void *context, struct table_name from, struct table_name to,
                   struct column_renames columns);
    /* For a followed table's column, or one that is being added to it. */
    enum column_use (*column_use)(void *context, uint64_t epoch, const char *column);
};

/* Keys in (lower, upper], as text that only the source understands. NULL is an open end. */
struct key_range {
    const char *lower;
    const char *upper;
};

/* Gets one value for each column, borrowed for the call. A false return ends the read. */
typedef bool row_consumer(void *context, const struct value *row, struct error *err);

struct retention;
struct source;      /* shared by all threads */
struct source_log;  /* run by one thread; copy_begin may use it from any other */
struct source_conn; /* used by one thread at a time */

struct source_ops {
    void (*free)(struct source *source);

    /* Adds a finding for everything that the stream needs of the server. */
    void (*check)(struct source *source, struct stop *stop, struct report *report);

    /* Whether everything that `b` covers is covered by `a`. No I/O. */
    bool (*covers)(const char *a, const char *b);

    /* Whether the position stands for none yet. A log that commits such a one goes no further
     * until it is stored. No I/O. NULL for a source that has none. */
    bool (*is_blank)(const char *position);

    /* Whether a column that becomes `to` can still hold, unchanged, all that it could. No I/O. */
    bool (*widens)(const struct column *from, const struct column *to);

    /* A position as people know it. The caller frees it. No I/O. */
    char *(*describe)(const char *position);

    /* The same, with its parts, in the arena. It names no transaction. No I/O. */
    const struct provenance *(*locate)(const char *position, struct arena *arena);

    /* Why rows that were stored with a schema of this source's are not what it would give under
     * today's settings, or NULL. No I/O. Only a source that src/shape made has it. */
    const char *(*outdated)(struct source *source, struct schema *schema);

    /* Whether a stream that has stored such rows may start under today's settings; as
     * guard_permits in src/shape. Whoever has `outdated` has it. */
    bool (*permits)(struct source *source, struct schema *schema, bool flows, struct error *err);

    /* A log that follows the checkpoint's tables that have a schema, from its position, or from
     * now if it has none. Keeps nothing of the checkpoint. No I/O. */
    struct source_log *(*log_new)(struct source *source, const struct checkpoint *checkpoint,
                                  struct listener listener, struct error *err);
    /* Connects and reads until something fails, so it always fills `err`. It may be called
     * again, and continues after its last commit. ERROR_GAP only with hold_on_gap. */
    void (*log_run)(struct source_log *log, struct stop *stop, struct error *err);
    /* The sink has durably stored this position, so the log before it is not needed again. Any
     * thread, and it never waits. NULL for a source that keeps no log for its readers. */
    void (*log_stored)(struct source_log *log, const char *position);
    void (*log_free)(struct source_log *log);

    struct source_conn *(*connect)(struct source *source, struct stop *stop, struct error *err);
    void (*close)(struct source_conn *conn);

    /* The caller frees the survey's arena, after a failure too. */
    bool (*survey)(struct source_conn *conn, struct survey *out, struct error *err);

    /* A position that covers all that any read so far has seen. The caller frees it. */
    char *(*position)(struct source_conn *conn, struct error *err);

    /* Whether this server's log continues from the position; ERROR_GAP if not. */
    bool (*continues)(struct source_conn *conn, const char *position, struct error *err);

    /* Whether the log is known to hold no change of the stream's rows from the one position to the
     * other. Only while no agent reads it; ERROR_BUSY, with the connection still good, if a later
     * try may tell. NULL for a source whose position stands still while nobody writes. */
    bool (*quiet)(struct source_conn *conn, const char *from, const char *to, bool *out,
                  struct error *err);

    /* How long this server keeps the log after a position that it continues from, or with
     * slots after any. See observation.h. */
    bool (*retention)(struct source_conn *conn, const char *position, struct retention *out,
                      struct error *err);

    /* Fixes a copy's schema and start, and has the log follow the table under `epoch` from there
     * on. Fills all of `out` but `version`, and `end` only with one_view. With one_view, the
     * next call must be a copy_read of the whole table. Fails with ERROR_MISSING, ERROR_TABLE,
     * or ERROR_BUSY or ERROR_STALE when a later try may work. If `out` comes with one_view set,
     * changes keep spoiling the table's copies in ranges, and the source may read it in one. */
    bool (*copy_begin)(struct source_conn *conn, struct source_log *log, struct table_name name,
                       uint64_t epoch, struct copy *out, struct error *err);

    /* The upper bound of about `max_bytes` of rows above `lower`, for the caller to free, or
     * NULL if fewer remain. Not for one_view. */
    bool (*copy_split)(struct source_conn *conn, const struct copy *copy, const char *lower,
                       uint64_t max_bytes, char **upper, struct error *err);

    /* Every row of the range, as it is at or after the copy's start. ERROR_STALE if the table
     * no longer fits the schema. */
    bool (*copy_read)(struct source_conn *conn, const struct copy *copy, struct key_range range,
                      row_consumer *consume, void *context, struct error *err);

    const char *lock_right;               /* what a copy must be granted to lock a table */
    const struct source_audit_ops *audit; /* see audit.h */
    const struct source_slot_ops *slot;   /* see slot.h; NULL for a source that has no slots */
};

/* The first member of each implementation's own struct. */
struct source {
    const struct source_ops *ops;
};
