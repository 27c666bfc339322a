#include "pipeline/contract.h"

static bool refuse(const struct schema *to, struct error *err)
{
    error_detail(err, "on_schema_change is \"hold\", so its readers' table stays as it was.");
    return error_hint(err, "When its readers are ready, run: tailrace resnapshot %s.%s",
                      to->name.db, to->name.table);
}

bool contract_holds(const struct source_ops *source, const struct schema *from,
                    const struct schema *to, const size_t *origins, struct error *err)
{
    if (!table_name_equal(from->name, to->name)) {
        error_set(err, ERROR_TABLE, "the source renamed it to %s.%s", to->name.db, to->name.table);
        return refuse(from, err);
    }
    for (size_t i = 0; i < from->column_count; i++) {
        const struct column *column = &from->columns[i];
        size_t at = 0;
        while (at < to->column_count && strcmp(to->columns[at].name, column->name) != 0)
            at++;
        bool kept = at < to->column_count && (!origins || origins[at] == i);
        if (!kept || !source->widens(column, &to->columns[at])) {
            error_set(err, ERROR_TABLE, "the source %s its column \"%s\"",
                      kept ? "narrowed or retyped" : "dropped or renamed", column->name);
            return refuse(from, err);
        }
    }
    return true;
}
