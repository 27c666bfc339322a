#include <ctype.h>
#include <strings.h>

#include "mysql/log/state.h"

/* Table maps and the catalog spell names as they are stored; a statement, as they were typed. */
const char *statements_stored_name(struct source_log *log, const char *name)
{
    char *copy = arena_strdup(&log->scratch, name);
    for (char *next = copy; log->registry.fold_case && *next; next++)
        *next = (char)tolower((unsigned char)*next);
    return copy;
}

/* The statement does not name what its triggers, views and functions wrote, but the server logs
 * the databases. */
static void lose_written(struct source_log *log, const struct query_event *query)
{
    const char *reason = "a session wrote with binlog_format STATEMENT or MIXED";
    if (!query->written_dbs_known) {
        transaction_lose_all(log, NULL, reason);
        return;
    }
    const char *names = (const char *)query->written_dbs.bytes;
    for (size_t at = 0; at < query->written_dbs.size; at += strlen(names + at) + 1)
        transaction_lose_all(log, statements_stored_name(log, names + at), reason);
}

static void save(struct source_log *log, const char *name)
{
    struct transaction *transaction = &log->transaction;
    struct savepoint *savepoint = arena_new(&transaction->arena, 1, sizeof *savepoint);
    savepoint->next = transaction->savepoints;
    savepoint->name = arena_strdup(&transaction->arena, name);
    savepoint->mark = log->listener.mark(log->listener.context);
    transaction->savepoints = savepoint;
}

/* Rows of tables that cannot roll back are logged apart, before the transaction. */
static void roll_back_to(struct source_log *log, const char *name)
{
    struct savepoint *savepoint = log->transaction.savepoints;
    while (savepoint && strcasecmp(savepoint->name, name) != 0)
        savepoint = savepoint->next;
    if (!savepoint) {
        transaction_lose_all(log, NULL, "the binlog rolls back to a savepoint that it lacks");
        return;
    }
    log->transaction.savepoints = savepoint;
    log->listener.rewind(log->listener.context, savepoint->mark);
}

static bool act(struct source_log *log, const struct query_event *query,
                const struct statement *statement, struct error *err)
{
    struct transaction *transaction = &log->transaction;
    switch (statement->kind) {
    case STATEMENT_HARMLESS:
    case STATEMENT_XA_END:
        return true;
    case STATEMENT_XA_START:
        transaction->xid = arena_strdup(&transaction->arena, statement->label);
        transaction->compound = true;
        return true;
    case STATEMENT_XA_COMMIT:
    case STATEMENT_XA_ROLLBACK:
        if (!transaction->xid)
            return xa_resolve(log, statement->label, statement->kind == STATEMENT_XA_COMMIT, err);
        if (statement->kind == STATEMENT_XA_ROLLBACK)
            log->listener.rewind(log->listener.context, 0);
        transaction->compound = false;
        return true;
    case STATEMENT_BEGIN:
        transaction->compound = true;
        return true;
    case STATEMENT_ROLLBACK:
        log->listener.rewind(log->listener.context, 0);
        transaction->compound = false;
        return true;
    case STATEMENT_COMMIT:
        transaction->compound = false;
        return true;
    case STATEMENT_SAVEPOINT:
        save(log, statement->label);
        return true;
    case STATEMENT_ROLLBACK_TO:
        roll_back_to(log, statement->label);
        return true;
    case STATEMENT_WRITE:
        lose_written(log, query);
        return true;
    case STATEMENT_UNKNOWN:
        transaction_lose_all(log, NULL, "the binlog has a statement of an unknown kind");
        return true;
    case STATEMENT_DROP_DATABASE:
        return definitions_drop_database(log, statements_stored_name(log, statement->label), err);
    default:
        if (statement->runs_query)
            lose_written(log, query);
        transaction->compound = transaction->compound || statement->opens_transaction;
        return definitions_follow(log, statement, err);
    }
}

static bool decode_text(struct source_log *log, const struct query_event *query, struct span *text,
                        struct error *err)
{
    const char *name = charset_of_collation(query->client_collation);
    struct charset *charset = name && strcmp(name, "binary") != 0 && strncmp(name, "utf8", 4) != 0
                                  ? charsets_find(log->charsets, name)
                                  : NULL;
    *text = query->text;
    return !charset || charset_to_utf8(charset, query->text, &log->scratch, text, err);
}

bool statements_read(struct source_log *log, const struct event *event, struct error *err)
{
    struct query_event query;
    struct span text;
    arena_reset(&log->scratch);
    if (!event_query(&log->format, event, &query, err) || !decode_text(log, &query, &text, err))
        return false;
    struct dialect dialect = {
        .db = arena_copy(&log->scratch, query.db.bytes, query.db.size),
        .sql_mode = query.sql_mode,
        .server_version = log->format.server_version,
        .mariadb = log->format.mariadb,
    };
    struct statement statement;
    statement_parse(text, &dialect, &log->scratch, &statement);
    return ancestors_follow(log, &statement, text, &dialect, err) &&
           act(log, &query, &statement, err) && ancestors_complete(log, &statement, err) &&
           (log->transaction.compound || transaction_commit(log, err));
}
