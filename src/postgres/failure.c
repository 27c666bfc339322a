#include "postgres/failure.h"

#include "postgres/pg.h"

/* Whether the SQLSTATE starts with one of the prefixes, which spaces separate. */
static bool among(const char *sqlstate, const char *prefixes)
{
    while (*prefixes) {
        size_t size = strcspn(prefixes, " ");
        if (strncmp(sqlstate, prefixes, size) == 0)
            return true;
        prefixes += size + (prefixes[size] == ' ');
    }
    return false;
}

static bool set_first_line(struct error *err, enum error_kind kind, const char *what,
                           const char *message)
{
    return error_set(err, kind, "%s: %.*s", what, (int)strcspn(message, "\n"), message);
}

bool pg_failure_to_connect(const PGconn *conn, struct error *err)
{
    const char *message = PQerrorMessage(conn);
    const char *what = "cannot connect to PostgreSQL";
    if (PQconnectionNeedsPassword(conn) || strstr(message, ":  28")) {
        set_first_line(err, ERROR_SETUP, what, message);
        return error_hint(err, "Check the URL's role and password, and the server's pg_hba.conf.");
    }
    if (strstr(message, ":  3D000")) {
        set_first_line(err, ERROR_SETUP, what, message);
        return error_hint(err, "Correct the URL's database, or make it with CREATE DATABASE.");
    }
    if (strstr(message, ":  42501")) {
        set_first_line(err, ERROR_SETUP, what, message);
        return error_hint(err, "Run GRANT CONNECT ON DATABASE for the URL's database and role.");
    }
    set_first_line(err, ERROR_RETRY, what, message);
    return error_hint(err,
                      "Check the URL's host, port and TLS settings, and that the server is up.");
}

bool pg_failure_is_refusal(const struct error *err)
{
    /* No free connection; and PgBouncer's one code for all its refusals. */
    return err->kind == ERROR_SETUP || strstr(err->message, ":  53300") ||
           strstr(err->message, ":  08P01");
}

bool pg_failure_of_link(const PGconn *conn, bool silent, struct error *err)
{
    if (silent)
        return error_set(err, ERROR_RETRY, "the connection to PostgreSQL has gone silent");
    return set_first_line(err, ERROR_RETRY, "lost the connection to PostgreSQL",
                          PQerrorMessage(conn));
}

static bool raised_by_user(const PGresult *result)
{
    const char *function = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    return function && strcmp(function, "exec_stmt_raise") == 0;
}

/* A write that a quota or a read-only file system refuses has an SQLSTATE that blames the
 * statement. */
static bool is_storage_failure(const PGresult *result, const char *sqlstate)
{
    const char *file = PQresultErrorField(result, PG_DIAG_SOURCE_FILE);
    return among(sqlstate, "53100") ||
           (among(sqlstate, "XX000 42501") && file && strcmp(file, "md.c") == 0);
}

void pg_failure_advise(const PGresult *result, const char *server, struct error *err)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (raised_by_user(result))
        return;
    if (is_storage_failure(result, sqlstate))
        error_hint(err, "Make room on the %s's disk. Nothing is lost meanwhile.", server);
    else if (among(sqlstate, "25006"))
        error_hint(err,
                   "Point %s.url at the primary, or turn default_transaction_read_only off there.",
                   server);
    else if (among(sqlstate, "22021 22P05"))
        error_hint(err, "A column at the source holds such bytes, as when a long text was cut "
                        "inside a character, or written in another encoding. Correct the row "
                        "there, then run `tailrace resnapshot` for the table.");
}

static enum error_kind classify(const PGresult *result, const char *sqlstate, bool one_table)
{
    /* Connection, read-only, rolled back, out of resources, shut down, I/O. */
    if (among(sqlstate, "08 25006 25P03 25P04 26 40 53 57 58") && !raised_by_user(result))
        return ERROR_RETRY;
    if (is_storage_failure(result, sqlstate) && !raised_by_user(result))
        return ERROR_RETRY;
    if (among(sqlstate, "55P03"))
        return one_table ? ERROR_BUSY : ERROR_RETRY;
    if (!one_table)
        return ERROR_SETUP;
    /* With a context, it is a user's trigger that misses something, and no copy mends that. */
    if (among(sqlstate, "3F000 42P01 42703") && !PQresultErrorField(result, PG_DIAG_CONTEXT))
        return ERROR_STALE;
    return ERROR_TABLE;
}

static const char *safe_message(const PGresult *result, const char *sqlstate)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    bool nested = PQresultErrorField(result, PG_DIAG_CONTEXT) != NULL;
    if (raised_by_user(result))
        return "a trigger or function raised an exception";
    if (message &&
        (among(sqlstate, "08 23 25 40 53 54 55 57 58") || is_storage_failure(result, sqlstate)))
        return message;
    if (message && !nested && among(sqlstate, "0A 21 26 27 2B 3F 42 44"))
        return message;
    if (among(sqlstate, "22021"))
        return "a text value is not valid UTF-8";
    if (among(sqlstate, "22P05"))
        return "a text value has a character that cannot be converted to or from UTF-8";
    if (among(sqlstate, "22"))
        return "a value is out of range or invalid for its type";
    return "a statement, or a trigger or function that it ran, failed";
}

bool pg_failure_of_statement(const PGresult *result, uint32_t table_id, struct error *err)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    uint32_t blamed = table_id == PG_SOURCE_TABLE ? 0 : table_id;
    if (table_id && among(sqlstate, PG_STATE_STALE)) {
        error_set(err, ERROR_STALE, "%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
        err->table_id = blamed;
        return false;
    }
    const char *message = safe_message(result, sqlstate);
    enum error_kind kind = classify(result, sqlstate, table_id != 0);
    error_set(err, kind, "PostgreSQL: %s (SQLSTATE %s)", message, sqlstate);
    if (message != PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY))
        error_detail(err, "Its own words may quote a row; they are in the server's log.");
    err->denied = kind == ERROR_TABLE && among(sqlstate, "42501");
    if (kind != ERROR_RETRY)
        err->table_id = blamed;
    return false;
}
