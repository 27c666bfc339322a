/* Statements, their results as text, and what their failures mean. */
#include "mysql/client_private.h"

/* Codes that only one of the two libraries names. */
enum {
    CLIENT_ERROR_FIRST = 2000,
    CLIENT_ERROR_LAST = 2999,
    CODE_BINLOG_UNREADABLE = 1236,
    CODE_MARIADB_CONNECTION_KILLED = 1927,
    CODE_QUERY_TIMEOUT = 3024,
    CODE_SESSION_KILLED = 3169,
    CODE_IDLE_TIMEOUT = 4031,
};

static enum error_kind kind_of_code(unsigned code)
{
    switch (code) {
    case 0:
    case ER_CON_COUNT_ERROR:
    case ER_OUT_OF_RESOURCES:
    case ER_SERVER_SHUTDOWN:
    case ER_ABORTING_CONNECTION:
    case ER_NET_PACKETS_OUT_OF_ORDER:
    case ER_NET_READ_ERROR:
    case ER_NET_READ_INTERRUPTED:
    case ER_NET_ERROR_ON_WRITE:
    case ER_NET_WRITE_INTERRUPTED:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
    case ER_QUERY_INTERRUPTED:
    case CODE_MARIADB_CONNECTION_KILLED:
    case CODE_QUERY_TIMEOUT:
    case CODE_SESSION_KILLED:
    case CODE_IDLE_TIMEOUT:
        return ERROR_RETRY;
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
        return ERROR_BUSY;
    case ER_NO_SUCH_TABLE:
    case ER_BAD_DB_ERROR:
        return ERROR_MISSING;
    case CODE_BINLOG_UNREADABLE:
        return ERROR_GAP;
    default:
        return code >= CLIENT_ERROR_FIRST && code <= CLIENT_ERROR_LAST ? ERROR_RETRY : ERROR_SETUP;
    }
}

bool client_fail_with(struct client *client, unsigned code, const char *message, struct error *err)
{
    client->last_errno = code;
    if (stop_is_raised(client->stop))
        return error_set(err, ERROR_RETRY, "stopped while waiting for MySQL at %s",
                         client->server.address);
    error_set(err, kind_of_code(code), "MySQL at %s: %s (error %u)", client->server.address,
              message, code);
    if (code == ER_SPECIFIC_ACCESS_DENIED_ERROR &&
        (strstr(message, "REPLICATION") || strstr(message, "BINLOG MONITOR")))
        error_hint(err, "Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* for the account in "
                        "source.url.");
    return false;
}

bool client_fail(struct client *client, struct error *err)
{
    return client_fail_with(client, mysql_errno(client->mysql), mysql_error(client->mysql), err);
}

unsigned client_errno(const struct client *client)
{
    return client->last_errno;
}

const struct server_info *client_server(const struct client *client)
{
    return &client->server;
}

/* *rows is NULL for a statement that has no result. */
static bool run(struct client *client, const char *sql, MYSQL_RES **rows, struct error *err)
{
    client->last_errno = 0;
    if (mysql_real_query(client->mysql, sql, strlen(sql)) != 0)
        return client_fail(client, err);
    *rows = mysql_store_result(client->mysql);
    if (!*rows && mysql_field_count(client->mysql) != 0)
        return client_fail(client, err);
    /* A CALL has further results, which would stand in the way of the next statement. */
    while (mysql_more_results(client->mysql) && mysql_next_result(client->mysql) == 0)
        mysql_free_result(mysql_store_result(client->mysql));
    return true;
}

bool client_execute(struct client *client, const char *sql, struct error *err)
{
    MYSQL_RES *rows = NULL;
    bool ok = run(client, sql, &rows, err);
    mysql_free_result(rows);
    return ok;
}

bool client_query(struct client *client, const char *sql, struct arena *arena, struct result *out,
                  struct error *err)
{
    MYSQL_RES *rows = NULL;
    *out = (struct result){0};
    if (!run(client, sql, &rows, err))
        return false;
    if (!rows)
        return true;
    out->row_count = (size_t)mysql_num_rows(rows);
    out->column_count = mysql_num_fields(rows);
    out->cells = arena_new(arena, out->row_count * out->column_count, sizeof *out->cells);
    struct span *cell = out->cells;
    for (MYSQL_ROW row; (row = mysql_fetch_row(rows));) {
        const unsigned long *sizes = mysql_fetch_lengths(rows);
        for (size_t i = 0; i < out->column_count; i++, cell++)
            if (row[i])
                *cell = (struct span){arena_copy(arena, row[i], sizes[i]), sizes[i]};
    }
    mysql_free_result(rows);
    return true;
}

/* The session's sql_mode is empty, so a backslash escapes. */
void sql_add_literal(struct buffer *sql, const char *text)
{
    buffer_add_byte(sql, '\'');
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\')
            buffer_add_byte(sql, (uint8_t)*text);
        buffer_add_byte(sql, (uint8_t)*text);
    }
    buffer_add_byte(sql, '\'');
}

void sql_add_table(struct buffer *sql, struct table_name name)
{
    buffer_add_quoted(sql, name.db, '`');
    buffer_add_byte(sql, '.');
    buffer_add_quoted(sql, name.table, '`');
}
