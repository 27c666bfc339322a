/* If the walk has left no doubt, each table's hits are merged by row and applied. No key leaves the
 * server, unless a witness is to be told. */
#include "warehouse/cascade_sql.h"

#include "warehouse/cascade_walk.h"
#include "warehouse/clause.h"
#include "warehouse/states.h"
#include "warehouse/witness.h"

/* Adds the aggregates that say whether and how a column changes, and gives its new value, or NULL
 * if it never changes. */
static const char *add_column(struct cascade_writer *w, size_t table, size_t at)
{
    const struct layout_column *column = &w->plan->tables[table].layout->columns[at];
    const char *nodes = "false";
    const char *values = "";
    for (size_t i = 0; i < w->plan->size.nodes; i++) {
        const struct plan_node *node = &w->plan->nodes[i];
        if (node->table != table || !node->sets || node->sets[at] == PLAN_KEEP)
            continue;
        nodes = arena_printf(w->arena, "%s OR node = %zu", nodes, i);
        values = arena_printf(w->arena, "%s WHEN %zu THEN %s", values, i,
                              cascade_walk_value(w, node->sets[at], column));
    }
    if (!*values)
        return NULL;
    buffer_printf(&w->sql, ", array_agg(CASE node%s END) FILTER (WHERE %s) AS c%zu", values, nodes,
                  at);
    return arena_printf(w->arena, "CASE WHEN f.c%zu IS NULL THEN t.%s ELSE f.c%zu[1] END", at,
                        column->quoted, at);
}

/* These two write the table's found rows, and give an expression for how many they changed. */
static const char *add_mirrored(struct cascade_writer *w, size_t at, const char *const *values,
                                bool deletes)
{
    const struct plan_table *table = &w->plan->tables[at];
    const char *assignments = "";
    const char *changed = "0";
    for (size_t i = 0; i < table->layout->column_count; i++)
        if (values[i])
            assignments = arena_printf(w->arena, "%s%s = %s, ", assignments,
                                       table->layout->columns[i].quoted, values[i]);
    if (deletes) {
        buffer_printf(&w->sql,
                      ", deleted%zu AS (DELETE FROM ONLY %s AS t USING found%zu AS f"
                      " WHERE f.gone AND t.ctid = f.id RETURNING 1)",
                      at, table->relation, at);
        changed = arena_printf(w->arena, "%s + (SELECT count(*) FROM deleted%zu)", changed, at);
    }
    if (!*assignments)
        return changed;
    if (mode_has_commit_time(table->layout))
        assignments = arena_printf(w->arena, "%s_cdc_committed_at = %s, ", assignments,
                                   w->stamp.committed_at);
    buffer_printf(&w->sql,
                  ", updated%zu AS (UPDATE ONLY %s AS t SET %s_cdc_op = 'u', _cdc_version = f.v"
                  " FROM found%zu AS f WHERE NOT f.gone AND t.ctid = f.id RETURNING 1)",
                  at, table->relation, assignments, at);
    return arena_printf(w->arena, "%s + (SELECT count(*) FROM updated%zu)", changed, at);
}

static const char *add_kept(struct cascade_writer *w, size_t at, const char *const *values)
{
    const struct plan_table *table = &w->plan->tables[at];
    const char *rows = arena_printf(w->arena, "next%zu", at);
    const char *moved = "false";
    buffer_printf(&w->sql, ", %s AS MATERIALIZED (SELECT ", rows);
    for (size_t i = 0; i < table->layout->column_count; i++) {
        const struct layout_column *column = &table->layout->columns[i];
        if (values[i])
            buffer_printf(&w->sql, "%s AS %s, ", values[i], column->quoted);
        else
            buffer_printf(&w->sql, "t.%s, ", column->quoted);
        if (values[i] && column->in_key)
            moved = arena_printf(w->arena, "%s OR %s <> t.%s", moved, values[i], column->quoted);
    }
    buffer_printf(&w->sql,
                  "t._cdc_op, t._cdc_version, f.id AS _cdc_place, f.v AS _cdc_due,"
                  " f.gone AS _cdc_gone, %s AS _cdc_moved FROM found%zu AS f,"
                  " LATERAL (SELECT * FROM ONLY %s AS t WHERE t.ctid = f.id OFFSET 0) AS t)",
                  moved, at, table->relation);
    return states_cascade(&w->sql, w->arena, table->layout, table->relation, rows, w->stamp);
}

/* The statement reads the rows as they were before it. */
static void add_told(struct cascade_writer *w, size_t at, const char *const *values)
{
    const struct plan_table *table = &w->plan->tables[at];
    buffer_printf(&w->told, " UNION ALL SELECT NULL, %zu, f.first, ", at);
    witness_columns(
        &w->told, w->arena,
        &(struct witnessed){.stream = w->watched,
                            .table_id = table->id,
                            .layout = table->layout,
                            .after = cascade_walk_among(w, at, false, true) ? values : NULL,
                            .gone = "f.gone"});
    buffer_printf(&w->told,
                  " FROM found%zu AS f,"
                  " LATERAL (SELECT * FROM ONLY %s AS t WHERE t.ctid = f.id OFFSET 0) AS t",
                  at, table->relation);
}

/* Gives a test that fewer rows were changed than found, as when a user has just updated one. */
static const char *add_changes(struct cascade_writer *w, size_t at)
{
    const struct layout *layout = w->plan->tables[at].layout;
    const char *deleting = cascade_walk_among(w, at, true, false);
    const char **values = (const char **)arena_new(w->arena, layout->column_count, sizeof *values);
    buffer_printf(&w->sql,
                  ", found%zu AS MATERIALIZED (SELECT id, max(v) AS v, bool_or(%s) AS gone", at,
                  deleting ? deleting : "false");
    for (size_t i = 0; i < layout->column_count; i++)
        values[i] = add_column(w, at, i);
    if (w->watched) {
        buffer_add_text(&w->sql, ", min(v) AS first");
        add_told(w, at, values);
    }
    buffer_printf(&w->sql,
                  " FROM hit AS h WHERE (%s) AND NOT EXISTS (SELECT FROM doubt) GROUP BY id)",
                  cascade_walk_among(w, at, true, true));
    return arena_printf(w->arena, "(SELECT count(*) FROM found%zu) <> %s", at,
                        mode_of(layout) == MODE_MIRROR
                            ? add_mirrored(w, at, values, deleting != NULL)
                            : add_kept(w, at, values));
}

const char *cascade_sql(struct cascade_plan *plan, const char *watched)
{
    struct cascade_writer w = {.plan = plan, .arena = &plan->arena, .watched = watched};
    struct buffer outcome = {0};
    cascade_walk(&w);
    for (size_t i = 0; i < plan->size.tables; i++)
        buffer_printf(&outcome, " UNION ALL SELECT %zu WHERE %s", i + 1, add_changes(&w, i));
    /* Of one cascade's tables the later are told first, which mostly puts children first. */
    if (watched)
        buffer_printf(&w.sql,
                      " SELECT *, NULL::int4, NULL::int8, NULL::bytea, NULL::bytea, NULL::bool"
                      " FROM (TABLE doubt%s) AS outcome%s ORDER BY 3 NULLS FIRST, 2 DESC",
                      buffer_text(&outcome), buffer_text(&w.told));
    else
        buffer_printf(&w.sql, " TABLE doubt%s", buffer_text(&outcome));
    buffer_free(&outcome);
    buffer_free(&w.told);
    return clause_finish(w.arena, &w.sql);
}
