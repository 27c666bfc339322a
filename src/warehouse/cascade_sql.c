/* The statement first walks the plan and changes nothing. That makes `hit`, with a row for each
 * effect on each row: the node, the row's ctid and version, the cascade's version `v`, the row that
 * it came `via`, and the slots' values. A negative node is a doubt about that table. If there is
 * none, each table's hits are then merged by row and applied. No key leaves the server, unless
 * a witness is to be told.
 *
 * OFFSET 0 keeps a subquery whole, so that it is run as an index lookup for each outer row. */
#include "warehouse/cascade_sql.h"

#include "warehouse/clause.h"
#include "warehouse/states.h"
#include "warehouse/types.h"
#include "warehouse/witness.h"

struct writer {
    struct cascade_plan *plan;
    struct arena *arena;
    struct buffer sql;
    struct mode_stamp stamp; /* of a row `s` that is to be written */
    const char *watched;
    struct buffer told; /* the queries of the changed rows */
};

static const struct plan_table *table_of(const struct writer *w, size_t node)
{
    return &w->plan->tables[w->plan->nodes[node].table];
}

/* UNION needs a hash function, and bit strings have none. */
static const char *slot_type(const struct writer *w, size_t slot)
{
    enum type type = w->plan->slots[slot]->source->type;
    return types_element_name(type == TYPE_BIT ? TYPE_TEXT : type);
}

/* A slot's value in `hit AS h`, as the column would hold it. */
static const char *new_value(const struct writer *w, int set, const struct layout_column *column)
{
    if (set == PLAN_NULL)
        return arena_printf(w->arena, "NULL::%s", column->type);
    const char *type = column->source->source_type;
    return arena_printf(w->arena, "%s(h.a%d)::%s", type && strcmp(type, "char") == 0 ? "rtrim" : "",
                        set, column->type);
}

/* In a form that no index serves, which keeps the planner to the foreign key's. */
static const char *and_live(const struct writer *w, const struct layout *layout)
{
    return mode_of(layout) == MODE_MIRROR
               ? ""
               : arena_printf(w->arena, " AND (%s) IS FALSE", mode_dead(layout));
}

/* The rows that an edge finds for one key, and its doubts. A row that was written after the cascade
 * is not the one that the cascade met. */
static void add_lookups(struct writer *w, const struct plan_edge *edge, const char *const *key,
                        const char *when)
{
    const struct match *match = &edge->match;
    const struct plan_node *node = &w->plan->nodes[edge->to];
    const char *relation = table_of(w, edge->to)->relation;
    const char *doubt =
        arena_printf(w->arena, "SELECT -%zu, NULL::tid, NULL::int8", node->table + 1);
    if (match->blind) {
        buffer_printf(&w->sql, "(%s WHERE %s)", doubt, when);
        return;
    }
    const char *from = arena_printf(
        w->arena, "FROM ONLY %s AS t WHERE %s AND (t._cdc_version > h.v) IS NOT TRUE%s", relation,
        when, and_live(w, table_of(w, edge->to)->layout));
    buffer_printf(&w->sql,
                  "(SELECT CASE WHEN %s THEN -%zu ELSE %zu END, t.ctid, t._cdc_version %s AND %s"
                  " OFFSET 0)",
                  node->unsafe ? "true" : cascade_match_unsure(match, key), node->table + 1,
                  edge->to, from, cascade_match_rows(match, key));
    const char *rivals[2];
    size_t count = cascade_match_rivals(match, relation, key, rivals);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&w->sql, " UNION ALL (%s %s AND %s LIMIT 1)", doubt, from, rivals[i]);
}

static void add_root(struct writer *w, const struct plan_root *root, size_t *parameter)
{
    const struct plan_edge *edge = &w->plan->edges[root->edge];
    size_t end = root->first_slot + (size_t)__builtin_popcountll(root->changed);
    buffer_add_text(&w->sql, "SELECT n.*, h.v, NULL::int4, NULL::tid");
    for (size_t i = 0; i < w->plan->size.slots; i++)
        if (i >= root->first_slot && i < end)
            buffer_printf(&w->sql, ", h.a%zu::%s", i, slot_type(w, i));
        else
            buffer_printf(&w->sql, ", NULL::%s", slot_type(w, i));
    buffer_printf(&w->sql, " FROM (SELECT unnest($%zu::int8[]) AS v", ++*parameter);
    const char *key[PLAN_MAX_KEY_COLUMNS];
    for (size_t i = 0; i < edge->match.count; i++) {
        const struct layout_column *column = edge->match.columns[i].column;
        buffer_printf(&w->sql, ", unnest($%zu::%s[])::%s AS b%zu", ++*parameter,
                      types_element_name(column->source->type), column->type, i);
        key[i] = arena_printf(w->arena, "h.b%zu", i);
    }
    for (size_t i = root->first_slot; i < end; i++)
        buffer_printf(&w->sql, ", unnest($%zu::%s[]) AS a%zu", ++*parameter,
                      types_element_name(w->plan->slots[i]->source->type), i);
    buffer_add_text(&w->sql, ") AS h, LATERAL (");
    add_lookups(w, edge, key, "true");
    buffer_add_text(&w->sql, ") AS n");
}

static bool is_date(enum type type)
{
    return type == TYPE_DATE || type == TYPE_DATETIME || type == TYPE_TIMESTAMP;
}

/* `p` is the row that the edge comes from. A date that does not exist is NULL or -infinity here. */
static void add_edge(struct writer *w, const struct plan_edge *edge)
{
    const int *sets = w->plan->nodes[edge->from].sets;
    const char **key = (const char **)arena_new(w->arena, edge->match.count, sizeof *key);
    const char *changed = sets ? "false" : "true";
    const char *undated = NULL;
    for (size_t i = 0; i < edge->match.count; i++) {
        size_t at = edge->referenced[i];
        const struct layout_column *column = &table_of(w, edge->from)->layout->columns[at];
        key[i] = arena_printf(w->arena, "p.%s", column->quoted);
        if (sets && sets[at] != PLAN_KEEP)
            changed = arena_printf(w->arena, "%s OR %s IS DISTINCT FROM %s", changed, key[i],
                                   new_value(w, sets[at], column));
        if (is_date(column->source->type))
            undated = arena_printf(w->arena, "%s OR isfinite(%s) IS NOT TRUE",
                                   undated ? undated : "false", key[i]);
    }
    buffer_printf(&w->sql, "(SELECT n.* FROM ONLY %s AS p, LATERAL (",
                  table_of(w, edge->from)->relation);
    add_lookups(w, edge, key, arena_printf(w->arena, "(%s)", changed));
    if (undated)
        buffer_printf(&w->sql, " UNION ALL (SELECT -%zu, NULL, NULL WHERE %s)",
                      w->plan->nodes[edge->to].table + 1, undated);
    buffer_printf(&w->sql, ") AS n WHERE h.node = %zu AND p.ctid = h.id OFFSET 0)", edge->from);
}

static void add_hits(struct writer *w)
{
    const struct cascade_plan *plan = w->plan;
    buffer_add_text(&w->sql, "WITH RECURSIVE hit (node, id, version, v, via_node, via");
    for (size_t i = 0; i < plan->size.slots; i++)
        buffer_printf(&w->sql, ", a%zu", i);
    buffer_add_text(&w->sql, ") AS MATERIALIZED (");
    size_t parameter = 1;
    for (size_t i = 0; i < plan->size.roots; i++) {
        buffer_add_text(&w->sql, i ? " UNION ALL " : "");
        add_root(w, &plan->roots[i], &parameter);
    }
    w->stamp =
        (struct mode_stamp){"s._cdc_due", arena_printf(w->arena, "$%zu", parameter + 1),
                            arena_printf(w->arena, MODE_TIME("nullif($%zu, 0)"), parameter + 2)};
    if (plan->size.edges > plan->size.roots) {
        /* Rows can refer to each other in a ring. */
        buffer_printf(&w->sql, " UNION%s SELECT n.*, h.v, h.node, h.id",
                      cascade_plan_loops(plan) ? "" : " ALL");
        for (size_t i = 0; i < plan->size.slots; i++)
            buffer_printf(&w->sql, ", h.a%zu", i);
        const char *before = " FROM hit AS h, LATERAL (";
        for (size_t i = 0; i < plan->size.edges; i++) {
            if (plan->edges[i].from == PLAN_FROM_ROOT)
                continue;
            buffer_add_text(&w->sql, before);
            add_edge(w, &plan->edges[i]);
            before = " UNION ALL ";
        }
        buffer_add_text(&w->sql, ") AS n");
    }
    buffer_add_text(&w->sql, ")");
}

/* A test of `node`, for the table's nodes that delete, or for those that update. */
static const char *among(const struct writer *w, size_t table, bool deleting, bool updating)
{
    const char *list = NULL;
    for (size_t i = 0; i < w->plan->size.nodes; i++) {
        const struct plan_node *node = &w->plan->nodes[i];
        if (node->table == table && (node->sets ? updating : deleting))
            list = list ? arena_printf(w->arena, "%s OR node = %zu", list, i)
                        : arena_printf(w->arena, "node = %zu", i);
    }
    return list;
}

/* A row that two cascades reach was deleted by the first. If a row that refers to it was written
 * between them, the walk has wrongly let the second go on to that. */
static void add_overtaking(struct writer *w)
{
    const char *tables = "";
    for (size_t i = 0; i < w->plan->size.nodes; i++)
        tables = w->plan->nodes[i].sets
                     ? arena_printf(w->arena, "%s,NULL", tables)
                     : arena_printf(w->arena, "%s,%zu", tables, w->plan->nodes[i].table);
    buffer_printf(
        &w->sql,
        " UNION ALL SELECT %d FROM (SELECT node, id, v, NULL::int8 AS version FROM hit"
        "  UNION ALL SELECT via_node, via, NULL, version FROM hit WHERE version > $1) AS h"
        " WHERE EXISTS (SELECT FROM hit WHERE version > $1 AND via IS NOT NULL)"
        " GROUP BY ('{%s}'::int4[])[node + 1], id"
        " HAVING min(v) < max(version) AND ('{%s}'::int4[])[node + 1] IS NOT NULL",
        CASCADE_SPLIT, tables + 1, tables + 1);
}

/* Updates that take their values from one parent's row agree with each other. */
static void add_tangle(struct writer *w, size_t table)
{
    const char *nulling = "false";
    for (size_t i = 0; i < w->plan->size.nodes; i++) {
        const struct plan_node *node = &w->plan->nodes[i];
        bool nulls = !node->sets;
        for (size_t j = 0; !nulls && j < table_of(w, i)->layout->column_count; j++)
            nulls = node->sets[j] == PLAN_NULL;
        if (node->table == table && nulls)
            nulling = arena_printf(w->arena, "%s OR node = %zu", nulling, i);
    }
    buffer_printf(&w->sql,
                  " UNION ALL SELECT %zu FROM hit WHERE %s GROUP BY id"
                  " HAVING min(node) < max(node) AND bool_or(%s)",
                  table + 1, among(w, table, true, true), nulling);
}

/* A witness is told each step, so two cascades may share a row only if both delete it. */
static void add_repeats(struct writer *w, size_t table)
{
    const char *updating = among(w, table, false, true);
    if (updating)
        buffer_printf(&w->sql,
                      " UNION ALL SELECT %d FROM hit WHERE %s GROUP BY id"
                      " HAVING min(v) < max(v) AND bool_or(%s)",
                      CASCADE_SPLIT, among(w, table, true, true), updating);
}

static void add_doubt(struct writer *w)
{
    buffer_add_text(&w->sql, ", doubt AS MATERIALIZED (SELECT -node FROM hit WHERE node < 0");
    add_overtaking(w);
    for (size_t i = 0; i < w->plan->size.tables; i++)
        if (cascade_plan_is_tangled(w->plan, i))
            add_tangle(w, i);
    for (size_t i = 0; w->watched && i < w->plan->size.tables; i++)
        add_repeats(w, i);
    buffer_add_text(&w->sql, " LIMIT 1)");
}

/* Adds the aggregates that say whether and how a column changes, and gives its new value, or NULL
 * if it never changes. */
static const char *add_column(struct writer *w, size_t table, size_t at)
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
                              new_value(w, node->sets[at], column));
    }
    if (!*values)
        return NULL;
    buffer_printf(&w->sql, ", array_agg(CASE node%s END) FILTER (WHERE %s) AS c%zu", values, nodes,
                  at);
    return arena_printf(w->arena, "CASE WHEN f.c%zu IS NULL THEN t.%s ELSE f.c%zu[1] END", at,
                        column->quoted, at);
}

/* These two write the table's found rows, and give an expression for how many they changed. */
static const char *add_mirrored(struct writer *w, size_t at, const char *const *values,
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

static const char *add_kept(struct writer *w, size_t at, const char *const *values)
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
static void add_told(struct writer *w, size_t at, const char *const *values)
{
    const struct plan_table *table = &w->plan->tables[at];
    buffer_printf(&w->told, " UNION ALL SELECT NULL, %zu, f.first, ", at);
    witness_columns(&w->told, w->arena,
                    &(struct witnessed){.stream = w->watched,
                                        .table_id = table->id,
                                        .layout = table->layout,
                                        .after = among(w, at, false, true) ? values : NULL,
                                        .gone = "f.gone"});
    buffer_printf(&w->told,
                  " FROM found%zu AS f,"
                  " LATERAL (SELECT * FROM ONLY %s AS t WHERE t.ctid = f.id OFFSET 0) AS t",
                  at, table->relation);
}

/* Gives a test that fewer rows were changed than found, as when a user has just updated one. */
static const char *add_changes(struct writer *w, size_t at)
{
    const struct layout *layout = w->plan->tables[at].layout;
    const char *deleting = among(w, at, true, false);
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
                  among(w, at, true, true));
    return arena_printf(w->arena, "(SELECT count(*) FROM found%zu) <> %s", at,
                        mode_of(layout) == MODE_MIRROR
                            ? add_mirrored(w, at, values, deleting != NULL)
                            : add_kept(w, at, values));
}

const char *cascade_sql(struct cascade_plan *plan, const char *watched)
{
    struct writer w = {.plan = plan, .arena = &plan->arena, .watched = watched};
    struct buffer outcome = {0};
    add_hits(&w);
    add_doubt(&w);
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
