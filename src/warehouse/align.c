#include "warehouse/align.h"

#include "warehouse/names.h"
#include "warehouse/types.h"

/* A column as the catalog has it. */
struct actual {
    const char *name;
    const char *type;
    int64_t key_position; /* from 1; 0 if it is not in the primary key */
    bool needed;          /* by a user's view, index, constraint or the like */
    const char *views;    /* or NULL */
};

struct plan {
    struct arena *arena;
    const char *relation;
    const struct layout *published;
    const struct layout *wanted;
    struct map columns;   /* name to struct actual */
    const char *key_name; /* NULL if there is no primary key */
    size_t key_count;
    struct buffer statements; /* const char * each */
    struct buffer retypes;    /* clauses of one statement, so that it rewrites the table once */
    struct alignment result;
};

static const char COLUMNS_SQL[] =
    "SELECT attname, format_type(atttypid, atttypmod), array_position(k.conkey, attnum),"
    " EXISTS (SELECT FROM pg_depend AS d"
    "  LEFT JOIN pg_constraint AS c ON classid = 'pg_constraint'::regclass AND c.oid = objid"
    "  WHERE refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum"
    "  AND (c.contype IN ('p', 'n') AND c.conrelid = attrelid) IS NOT TRUE),"
    " (SELECT string_agg(DISTINCT ev_class::regclass::text, ', ') FROM pg_depend"
    "  JOIN pg_rewrite AS r ON classid = 'pg_rewrite'::regclass AND r.oid = objid"
    "  WHERE refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum),"
    " k.conname"
    " FROM pg_attribute LEFT JOIN pg_constraint AS k ON k.conrelid = attrelid AND k.contype = 'p'"
    " WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped";

static bool read_columns(struct sink_conn *conn, uint32_t table_id, struct plan *plan,
                         struct error *err)
{
    pg_send_for(conn->pg, table_id, COLUMNS_SQL, PG_PARAMS(pg_text(plan->relation)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    for (int i = 0; i < PQntuples(rows); i++) {
        struct actual *column = arena_alloc(plan->arena, sizeof *column);
        *column = (struct actual){
            .name = arena_strdup(plan->arena, pg_get_text(rows, i, 0)),
            .type = arena_strdup(plan->arena, pg_get_text(rows, i, 1)),
            .key_position = pg_get_int(rows, i, 2),
            .needed = pg_get_int(rows, i, 3),
            .views = arena_strdup(plan->arena, pg_get_text(rows, i, 4)),
        };
        map_put(&plan->columns, column->name, strlen(column->name), column);
        plan->key_count += column->key_position > 0;
        plan->key_name = arena_strdup(plan->arena, pg_get_text(rows, i, 5));
    }
    PQclear(rows);
    return true;
}

static struct actual *find(const struct plan *plan, const char *name)
{
    return map_get(&plan->columns, name, strlen(name));
}

static void alter(struct plan *plan, const char *action)
{
    const char *sql = arena_printf(plan->arena, "ALTER TABLE %s %s", plan->relation, action);
    buffer_add(&plan->statements, (const void *)&sql, sizeof sql);
}

/* Whether the column's values stay as they are. */
static bool keeps_values(const struct plan *plan, const struct actual *actual,
                         const struct layout_column *wanted)
{
    const struct layout_column *published = layout_find(plan->published, wanted->name);
    return strcmp(actual->type, wanted->type) == 0 ||
           (published && strcmp(actual->type, published->type) == 0 &&
            types_widens(published->source, wanted->source));
}

static bool keeps_key(const struct plan *plan)
{
    const struct schema *schema = plan->wanted->schema;
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct layout_column *wanted = &plan->wanted->columns[schema->key[i]];
        const struct actual *actual = find(plan, wanted->name);
        if (!actual || actual->key_position != (int64_t)i + 1 ||
            !keeps_values(plan, actual, wanted))
            return false;
    }
    return plan->key_count == schema->key_count;
}

static bool plan_key(struct plan *plan, struct error *err)
{
    plan->result.needs_key = !keeps_key(plan);
    if (!plan->result.needs_key || !plan->key_name)
        return true;
    const char *key = names_quote(plan->arena, plan->key_name);
    if (strncmp(plan->key_name, "_cdc_key_", 9) != 0) {
        error_set(err, ERROR_TABLE,
                  "%s needs a new primary key, and tailrace did not make its "
                  "present one",
                  plan->relation);
        return error_hint(err,
                          "Run ALTER TABLE %s DROP CONSTRAINT %s; in the warehouse, then "
                          "`tailrace resnapshot` for the table.",
                          plan->relation, key);
    }
    alter(plan, arena_printf(plan->arena, "DROP CONSTRAINT %s", key));
    size_t at = 0;
    for (const struct actual *column; (column = map_next(&plan->columns, &at));)
        if (column->key_position)
            alter(plan, arena_printf(plan->arena, "ALTER %s DROP NOT NULL",
                                     names_quote(plan->arena, column->name)));
    return true;
}

static void plan_drop(struct plan *plan, const struct layout_column *published)
{
    struct actual *actual = find(plan, published->name);
    if (!actual || layout_find(plan->wanted, published->name))
        return;
    if (!actual->needed) {
        alter(plan, arena_printf(plan->arena, "DROP COLUMN %s", published->quoted));
        return;
    }
    const char *kept = NULL;
    for (unsigned attempt = 1; !kept || find(plan, kept); attempt++)
        kept = names_dropped(plan->arena, published->name, attempt);
    map_put(&plan->columns, kept, strlen(kept), actual);
    alter(plan, arena_printf(plan->arena, "ALTER %s DROP NOT NULL", published->quoted));
    alter(plan, arena_printf(plan->arena, "RENAME COLUMN %s TO %s", published->quoted,
                             names_quote(plan->arena, kept)));
}

/* ALTER TYPE rebuilds users' indexes, where dropping the column would take them along. Its USING
 * only has to succeed, since the copy's values follow. */
static bool plan_retype(struct plan *plan, const struct actual *actual,
                        const struct layout_column *wanted, struct error *err)
{
    if (actual->views) {
        error_set(err, ERROR_TABLE,
                  "column %s of %s must change from %s to %s, and view %s uses it", wanted->quoted,
                  plan->relation, actual->type, wanted->type, actual->views);
        return error_hint(err, "Drop the view, run `tailrace resnapshot` for the table, and then "
                               "create the view again.");
    }
    bool kept = keeps_values(plan, actual, wanted);
    plan->result.every_row |= !kept;
    buffer_printf(&plan->retypes, "%sALTER %s TYPE %s USING %s::%s", plan->retypes.size ? ", " : "",
                  wanted->quoted, wanted->type,
                  kept || wanted->source->type == TYPE_TEXT ? wanted->quoted : "NULL",
                  wanted->type);
    return true;
}

static bool plan_column(struct plan *plan, const struct layout_column *wanted, struct error *err)
{
    const struct actual *actual = find(plan, wanted->name);
    if (!actual) {
        alter(plan, arena_printf(plan->arena, "ADD COLUMN %s %s", wanted->quoted, wanted->type));
        return true;
    }
    if (!layout_find(plan->published, wanted->name)) {
        error_set(err, ERROR_TABLE,
                  "the source has a new column %s, and a user has added one of "
                  "that name to %s",
                  wanted->quoted, plan->relation);
        return error_hint(err, "Rename or drop it in the warehouse, then run `tailrace resnapshot` "
                               "for the table.");
    }
    return strcmp(actual->type, wanted->type) == 0 || plan_retype(plan, actual, wanted, err);
}

static bool plan_table(struct plan *plan, struct error *err)
{
    if (!plan_key(plan, err))
        return false;
    for (size_t i = 0; i < plan->published->column_count; i++)
        plan_drop(plan, &plan->published->columns[i]);
    for (size_t i = 0; i < plan->wanted->column_count; i++)
        if (!plan_column(plan, &plan->wanted->columns[i], err))
            return false;
    if (plan->retypes.size)
        alter(plan, buffer_text(&plan->retypes));
    if (!find(plan, "_cdc_op") || !find(plan, "_cdc_version")) {
        alter(plan, "ADD IF NOT EXISTS _cdc_op text, ADD IF NOT EXISTS _cdc_version bigint");
        plan->result.every_row = true;
    }
    return true;
}

/* Readers queue behind a waiting ALTER, so it waits only briefly. That is too brief for
 * PostgreSQL to cancel an autovacuum, so a lock that readers ignore is taken first. */
static void send_plan(struct sink_conn *conn, uint32_t table_id, const struct plan *plan)
{
    if (!plan->statements.size && !plan->result.needs_key)
        return;
    conn_set_lock_timeout(conn, "1500ms");
    pg_send_for(conn->pg, table_id,
                arena_printf(plan->arena, "LOCK %s IN SHARE UPDATE EXCLUSIVE MODE", plan->relation),
                PG_NO_PARAMS);
    conn_set_lock_timeout(conn, "250ms");
    pg_send_for(conn->pg, table_id, arena_printf(plan->arena, "LOCK %s", plan->relation),
                PG_NO_PARAMS);
    const char *const *statements = (const void *)plan->statements.bytes;
    for (size_t i = 0; i < plan->statements.size / sizeof *statements; i++)
        pg_send_for(conn->pg, table_id, statements[i], PG_NO_PARAMS);
}

bool align_table(struct sink_conn *conn, uint32_t table_id, const struct claim *claim,
                 const struct layout *wanted, struct alignment *out, struct error *err)
{
    struct plan plan = {.arena = &conn->scratch,
                        .relation = claim->relation,
                        .published = claim->published,
                        .wanted = wanted};
    bool ok = read_columns(conn, table_id, &plan, err);
    if (ok && !plan_table(&plan, err)) {
        err->table_id = table_id;
        ok = false;
    }
    if (ok)
        send_plan(conn, table_id, &plan);
    *out = plan.result;
    map_free(&plan.columns, NULL);
    buffer_free(&plan.statements);
    buffer_free(&plan.retypes);
    return ok;
}
