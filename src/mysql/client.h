/* A connection to MySQL, through Oracle's libmysqlclient or MariaDB Connector/C.
 * One thread uses it at a time. Its session speaks utf8mb4 in UTC, with an empty sql_mode. */
#pragma once

#include "base/buffer.h"
#include "model/source.h"

struct client;

/* What the server said of itself when the connection opened. */
struct server_info {
    const char *address;    /* host:port, for messages */
    const char *tls_cipher; /* NULL without TLS */
    const char *version_text;
    unsigned version; /* 80402 for 8.4.2 */
    bool mariadb;
    const char *identity; /* differs between servers: server_uuid where there is one */
    bool gtids;           /* gtid_mode is ON, or it is MariaDB */
    bool fold_case;       /* lower_case_table_names is not 0 */
    bool system_zone_is_utc;
    bool checksums; /* binlog_checksum is not NONE */
};

/* Whether it has what MySQL gained in that version. MariaDB's higher numbers do not count. */
static inline bool server_is_mysql_since(const struct server_info *server, unsigned version)
{
    return !server->mariadb && server->version >= version;
}

/* A whole result as text, in the arena that was passed. */
struct result {
    size_t row_count;
    size_t column_count;
    struct span *cells; /* row by row; a NUL follows each, and bytes is NULL for NULL */
};

static inline const char *result_text(const struct result *result, size_t row, size_t column)
{
    return (const char *)result->cells[row * result->column_count + column].bytes;
}

/* ERROR_RETRY if the server cannot be reached, ERROR_SETUP if it refuses the login or TLS. */
struct client *client_open(const struct source_options *options, const struct endpoint *host,
                           struct stop *stop, struct error *err);
void client_close(struct client *client);

/* client_open in two steps, for a server that may not be MySQL. Between them, its server_info has
 * only the address, the cipher, and the version and flavour from its greeting. */
struct client *client_log_in(const struct source_options *options, const struct endpoint *host,
                             struct stop *stop, struct error *err);
MUST_CHECK bool client_start_session(struct client *client, struct error *err);

const struct server_info *client_server(const struct client *client);

/* A failure is ERROR_RETRY (connection lost, query killed), ERROR_BUSY (lock wait), ERROR_MISSING
 * (no such table or database) or else ERROR_SETUP. client_errno has the server's own code. */
MUST_CHECK bool client_execute(struct client *client, const char *sql, struct error *err);
MUST_CHECK bool client_query(struct client *client, const char *sql, struct arena *arena,
                             struct result *out, struct error *err);
unsigned client_errno(const struct client *client);

/* Gets a row's cells, borrowed for the call. A false return breaks the connection. */
typedef bool cells_consumer(void *context, const struct span *cells, struct error *err);

/* client_query for a result of any size. */
MUST_CHECK bool client_stream(struct client *client, const char *sql, cells_consumer *consume,
                              void *context, struct error *err);

/* Turns the connection into a stream of binlog events: from a file and offset, or, if `gtids` (an
 * encoded set) is not NULL, of every transaction that it lacks. */
MUST_CHECK bool client_dump(struct client *client, const char *file, uint64_t offset,
                            const struct span *gtids, uint32_t server_id, bool wait_at_end,
                            struct error *err);

/* One whole event, valid until the next call; size 0 at the end of a dump that does not wait.
 * The server's error 1236 is ERROR_GAP. */
MUST_CHECK bool client_next_event(struct client *client, struct span *event, struct error *err);

/* Gives the logins that a stop left on their own threads a moment to end. False if one is still
 * inside the library. Call it when no other thread connects any more. */
bool client_await_logins(void);

/* The client library's name and version. */
const char *client_library(void);

/* Add text to a query as a string literal, and a table's quoted name. */
void sql_add_literal(struct buffer *sql, const char *text);
void sql_add_table(struct buffer *sql, struct table_name name);
