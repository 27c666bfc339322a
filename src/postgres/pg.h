/* A PostgreSQL connection, used by one thread at a time.
 *
 * Statements are queued in a libpq pipeline, and cost one round trip together at the next pg_wait
 * or pg_fetch. The first failure there skips the rest. Its kind is ERROR_RETRY if the server is
 * away or gave up, and otherwise ERROR_SETUP; but for a statement queued with a table id it is
 * ERROR_BUSY (a lock time-out), ERROR_STALE (a table or column is missing) or ERROR_TABLE. */
#pragma once

#include <libpq-fe.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/secret.h"
#include "base/stop.h"

/* Raised in a statement with a table id, this SQLSTATE is ERROR_STALE with its own message. */
#define PG_STATE_STALE "TR001"

/* As a table id, it gives a failure the kinds of a table's, but leaves error.table_id at 0. */
#define PG_SOURCE_TABLE UINT32_MAX

/* libpq's sslmode and its files. Each that is not NULL overrides the URL's. */
struct pg_tls {
    const char *mode;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
};

struct pg_options {
    const char *url; /* anything that libpq accepts */
    struct secret password;
    int64_t timeout_ms; /* for connecting, for a silent connection, and for a lock */
    const PGconn *peer; /* or NULL: of the URL's hosts, only the one that this is connected to */
    struct pg_tls tls;
    bool is_source;     /* and not a warehouse, as remedies must say */
    bool seeks_primary; /* passes over standbys, unless the URL has target_session_attrs */
    bool replication;   /* for the logical replication protocol; only with pg_connect */
};

/* Text, a value in binary form, or a bigint. */
struct pg_param {
    enum {
        PG_PARAM_TEXT,
        PG_PARAM_BINARY,
        PG_PARAM_INT,
    } kind;
    const void *bytes; /* NULL is SQL's NULL */
    size_t size;
    int64_t integer;
};

struct pg_params {
    const struct pg_param *items;
    size_t count;
};

#define PG_NO_PARAMS ((struct pg_params){0})
#define PG_PARAMS(...)                                    \
    ((struct pg_params){(struct pg_param[]){__VA_ARGS__}, \
                        COUNT_OF(((struct pg_param[]){__VA_ARGS__}))})

static inline struct pg_param pg_text(const char *text)
{
    return (struct pg_param){.kind = PG_PARAM_TEXT, .bytes = text};
}

static inline struct pg_param pg_binary(struct span bytes)
{
    const void *start = bytes.size ? (const void *)bytes.bytes : "";
    return (struct pg_param){.kind = PG_PARAM_BINARY, .bytes = start, .size = bytes.size};
}

static inline struct pg_param pg_int(int64_t integer)
{
    return (struct pg_param){.kind = PG_PARAM_INT, .integer = integer};
}

struct pg;

/* The session's settings are ours, whatever the role's or the database's defaults are. Raising
 * the stop fails every call with ERROR_RETRY. The options' strings are borrowed. */
struct pg *pg_open(const struct pg_options *options, struct stop *stop, struct error *err);
void pg_close(struct pg *pg);

/* Of its session at the server. */
int64_t pg_pid(const struct pg *pg);

/* For watching whether the server has closed it. */
int pg_socket(const struct pg *pg);

/* Queues one statement, and keeps nothing of the arguments. One with parameters is prepared once
 * and reused. */
void pg_send(struct pg *pg, const char *sql, struct pg_params params);
void pg_send_for(struct pg *pg, uint32_t table_id, const char *sql, struct pg_params params);

/* Queues the release of all prepared statements. */
void pg_forget_prepared(struct pg *pg);

/* The same for a statement that is not worth keeping. */
void pg_send_once(struct pg *pg, uint32_t table_id, const char *sql, struct pg_params params);

/* Has the server start on what is queued. The outcome is left to the next wait. */
void pg_push(struct pg *pg);

MUST_CHECK bool pg_wait(struct pg *pg, struct error *err);

/* pg_wait that gives the last statement's rows, to read with pg_get_* and free with PQclear. */
PGresult *pg_fetch(struct pg *pg, struct error *err);

/* The same for the first value of a row that is sure to come. It is 0 after a failure. */
MUST_CHECK bool pg_fetch_int(struct pg *pg, int64_t *out, struct error *err);
MUST_CHECK bool pg_fetch_bool(struct pg *pg, bool *out, struct error *err);

/* Gets one row, borrowed for the call. It must not use the connection. */
typedef bool pg_row_consumer(void *context, const PGresult *rows, int row, struct error *err);

/* pg_wait that hands over the last statement's rows as they arrive, so any number may. The
 * statement can still fail after some. Once the consumer fails, the rest are dropped. */
MUST_CHECK bool pg_stream(struct pg *pg, pg_row_consumer *consume, void *context,
                          struct error *err);

/* Whether the last failure had this SQLSTATE. */
bool pg_failed_with(const struct pg *pg, const char *sqlstate);

/* The table that the server named in the last failure, as "schema"."table", or "". */
const char *pg_failed_relation(struct pg *pg);

/* Whether one is open, failed or not, on a connection that is not lost. Nothing may be queued. */
bool pg_in_transaction(const struct pg *pg);

/* Ends any transaction, and ignores what became of the queued statements. */
MUST_CHECK bool pg_rollback(struct pg *pg, struct error *err);

/* COPY FROM STDIN. No statement may be queued between begin and end. */
MUST_CHECK bool pg_copy_begin(struct pg *pg, uint32_t table_id, const char *sql, struct error *err);
MUST_CHECK bool pg_copy_write(struct pg *pg, struct span bytes, struct error *err);
MUST_CHECK bool pg_copy_end(struct pg *pg, struct error *err);

/* Gets one row with its newline, which it may change. It must not use the connection. */
typedef bool pg_line_consumer(void *context, uint8_t *line, size_t size, struct error *err);

/* Runs statements, of which one is a COPY TO STDOUT and none gives rows. If the consumer fails, the
 * connection is lost. */
MUST_CHECK bool pg_copy_out(struct pg *pg, uint32_t table_id, const char *sql,
                            pg_line_consumer *consume, void *context, struct error *err);

/* Text is NULL for SQL's NULL. An integer of any width, or a boolean, is 0 for it. */
const char *pg_get_text(const PGresult *rows, int row, int column);
struct span pg_get_bytes(const PGresult *rows, int row, int column);
int64_t pg_get_int(const PGresult *rows, int row, int column);
