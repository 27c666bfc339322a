/* A connection to local.db, which may not exist yet.
 *
 * The first failure sticks: later statements do nothing and give no rows, until db_end reports
 * it. So a run of statements needs one test, at its end. */
#pragma once

#include <sqlite3.h>
#include <stdatomic.h>

#include "base/map.h"
#include "model/sink.h"

#define STATE_FILE "local.db"

struct local {
    struct sink sink;
    const struct sink_options *options;
    const char *dir;
    char *path;
    char *lock_path;
    atomic_bool was_elected;
};

/* What the applier knows of its last commit. */
struct stored {
    int64_t sequence;
    int64_t version;
    uint64_t last_id;
    uint64_t journal[3]; /* its id, and its first and last event */
    struct buffer prepared;
};

struct sink_conn {
    struct local *local;
    struct stop *stop;
    sqlite3 *db;           /* NULL while there is no file */
    struct map statements; /* by the address of their text */
    int locks;             /* see lock.h; -1 until it is needed */
    int64_t wait_until_ms;
    bool lazy; /* commits are not synced */
    bool failed;
    struct error failure;

    bool elected;
    struct stored stored;
    int64_t last_request;  /* the highest that was taken since the last commit */
    bool holds_tables;     /* see lock_table */
    uint64_t loaded_epoch; /* of the range that is being loaded */
    unsigned recorded[TRAIL_EVENT_COUNT];
    struct buffer bytes;
};

struct param {
    int type; /* SQLITE_INTEGER, SQLITE_TEXT or SQLITE_BLOB; 0 ends a list */
    int64_t number;
    struct span bytes; /* borrowed until the last row is read */
};

#define PARAMS(...) ((const struct param[]){__VA_ARGS__, {0}})
#define INT(value)                                         \
    {                                                      \
        .type = SQLITE_INTEGER, .number = (int64_t)(value) \
    }
#define TEXT(text)                                                  \
    {                                                               \
        .type = SQLITE_TEXT, .bytes = {(const uint8_t *)(text), 0 } \
    }
#define BLOB(span)                           \
    {                                        \
        .type = SQLITE_BLOB, .bytes = (span) \
    }

struct sink_conn *db_new(struct sink *sink, struct stop *stop, struct error *err);
void db_free(struct sink_conn *conn);

/* Opens the file at `path`, which must exist, in place of any other. */
void db_open(struct sink_conn *conn, const char *path);
void db_close(struct sink_conn *conn);

/* Whether the open file is no longer the one of its name. */
bool db_has_moved(struct sink_conn *conn);

/* The caller fills in the error that this returns; only the first is kept. */
struct error *db_fail(struct sink_conn *conn, struct error *spare);
void db_fail_errno(struct sink_conn *conn, const char *verb, const char *path);

/* `sql` must be static, and `params` may be NULL. Call db_next until it is false, or db_done. */
sqlite3_stmt *db_query(struct sink_conn *conn, const char *sql, const struct param *params);
bool db_next(struct sink_conn *conn, sqlite3_stmt *rows);
void db_done(sqlite3_stmt *rows);

/* Returns the first column of the first row, or 0. */
int64_t db_run(struct sink_conn *conn, const char *sql, const struct param *params);

/* Several statements, with no parameters. */
void db_script(struct sink_conn *conn, const char *sql);

/* Valid until the next row. NULL gives NULL. */
const char *row_text(sqlite3_stmt *row, int column);
struct span row_bytes(sqlite3_stmt *row, int column);

/* As a JSON array, for json_each. Valid until conn->bytes is next used. */
const char *db_numbers(struct sink_conn *conn, const uint64_t *numbers, size_t count);

/* Open a transaction, unless one is open. A power cut may undo a lazy one, but no other. */
void db_read(struct sink_conn *conn);
void db_write(struct sink_conn *conn);
void db_write_lazily(struct sink_conn *conn);

/* Pauses before another try at a lock. False at a stop, or once wait_until_ms has passed. */
bool db_pause(struct sink_conn *conn);

bool db_ok(const struct sink_conn *conn, struct error *err);

/* Both end the transaction and forget its failure. db_end commits it, unless it has failed. */
bool db_end(struct sink_conn *conn, struct error *err);
void db_rollback(struct sink_conn *conn);

/* Outside a transaction: moves all of the write-ahead log into the file, and truncates it. */
bool db_empty_log(struct sink_conn *conn, struct error *err);
