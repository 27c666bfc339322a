#include <ctype.h>
#include <strings.h>

#include "mysql/ddl/statement.h"
#include "mysql/log/state.h"

/* Table maps and the catalog spell names as they are stored; a statement, as they were typed. */
static const char *stored_name(struct source_log *log, const char *name)
{
    char *copy = arena_strdup(&log->scratch, name);
    for (char *next = copy; log->registry.fold_case && *next; next++)
        *next = (char)tolower((unsigned char)*next);
    return copy;
}

static struct followed *table_of(struct source_log *log, struct table_name name)
{
    struct table_name stored = {stored_name(log, name.db), stored_name(log, name.table)};
    return registry_get(&log->registry, stored);
}

static bool drop(struct source_log *log, struct followed *table, struct error *err)
{
    if (!transaction_concerns(log, table)) {
        transaction_lose(log, table, "it was dropped");
        return true;
    }
    struct record record = {.kind = RECORD_DROP, .epoch = table->epoch, .name = table->name};
    followed_set_schema(table, NULL);
    table->noticed = false;
    return log->listener.record(log->listener.context, &record, err);
}

static bool drop_database(struct source_log *log, const char *db, struct error *err)
{
    size_t at = 0;
    for (struct followed *table; (table = registry_next(&log->registry, &at));)
        if (strcmp(table->name.db, db) == 0 && !drop(log, table, err))
            return false;
    return true;
}

static bool define(struct source_log *log, const struct statement *statement, struct error *err)
{
    for (size_t i = 0; i < statement->table_count; i++) {
        struct followed *table = table_of(log, statement->tables[i]);
        if (!table->wanted)
            registry_forget(&log->registry, table);
        else if (statement->kind == STATEMENT_DROP_TABLE && !drop(log, table, err))
            return false;
        else if (statement->kind != STATEMENT_DROP_TABLE &&
                 !(statement->conditional && table->schema))
            transaction_lose(log, table, "a statement changed its definition");
    }
    return true;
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
        transaction_lose_all(log, stored_name(log, names + at), reason);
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
    case STATEMENT_XA_ROLLBACK:
        return true;
    case STATEMENT_XA_START:
        transaction->is_xa = transaction->compound = true;
        return true;
    case STATEMENT_XA_COMMIT:
        transaction_lose_all(log, NULL, "an XA transaction committed");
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
        return drop_database(log, stored_name(log, statement->label), err);
    default:
        if (statement->runs_query)
            lose_written(log, query);
        transaction->compound = transaction->compound || statement->opens_transaction;
        return define(log, statement, err);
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
    return act(log, &query, &statement, err) &&
           (log->transaction.compound || transaction_commit(log, err));
}
