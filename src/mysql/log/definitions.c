/* Statements that create, change and drop tables. */
#include "mysql/log/state.h"

static struct followed *table_of(struct source_log *log, struct table_name name)
{
    struct table_name stored = {statements_stored_name(log, name.db),
                                statements_stored_name(log, name.table)};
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

bool definitions_drop_database(struct source_log *log, const char *db, struct error *err)
{
    size_t at = 0;
    for (struct followed *table; (table = registry_next(&log->registry, &at));)
        if (strcmp(table->name.db, db) == 0 && !drop(log, table, err))
            return false;
    return true;
}

bool definitions_follow(struct source_log *log, const struct statement *statement,
                        struct error *err)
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
