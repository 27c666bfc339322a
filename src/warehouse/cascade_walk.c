/* `hit` has a row for each effect on each row: the node, the row's ctid and version, the cascade's
 * version `v`, the row that it came `via`, and the slots' values. A negative node is a doubt about
 * that table.
 *
 * OFFSET 0 keeps a subquery whole, so that it is run as an index lookup for each outer row. */
#include "warehouse/cascade_walk.h"

#include "warehouse/cascade_sql.h"
#include "warehouse/types.h"

static const struct plan_table *table_of(const struct cascade_writer *w, size_t node)
{
    return &w->plan->tables[w->plan->nodes[node].table];
}

/* UNION needs a hash function, and bit strings have none. */
static const char *slot_type(const struct cascade_writer *w, size_t slot)
{
    enum type type = w->plan->slots[slot]->source->type;
    return types_element_name(type == TYPE_BIT ? TYPE_TEXT : type);
}

const char *cascade_walk_value(const struct cascade_writer *w, int set,
                               const struct layout_column *column)
{
    if (set == PLAN_NULL)
        return arena_printf(w->arena, "NULL::%s", column->type);
    const char *type = column->source->source_type;
    return arena_printf(w->arena, "%s(h.a%d)::%s", type && strcmp(type, "char") == 0 ? "rtrim" : "",
                        set, column->type);
}

/* In a form that no index serves, which keeps the planner to the foreign key's. */
static const char *and_live(const struct cascade_writer *w, const struct layout *layout)
{
    return mode_of(layout) == MODE_MIRROR
               ? ""
               : arena_printf(w->arena, " AND (%s) IS FALSE", mode_dead(layout));
}

/* The rows that an edge finds for one key, and its doubts. A row that was written after the cascade
 * is not the one that the cascade met. */
static void add_lookups(struct cascade_writer *w, const struct plan_edge *edge,
                        const char *const *key, const char *when)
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

static void add_root(struct cascade_writer *w, const struct plan_root *root, size_t *parameter)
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

/* `p` is the row that the edge comes from. A date that does not exist is NULL or -infinity here. */
static void add_edge(struct cascade_writer *w, const struct plan_edge *edge)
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
                                   cascade_walk_value(w, sets[at], column));
        if (type_has_date(column->source->type))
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

static void add_hits(struct cascade_writer *w)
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

const char *cascade_walk_among(const struct cascade_writer *w, size_t table, bool deleting,
                               bool updating)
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
static void add_overtaking(struct cascade_writer *w)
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
static void add_tangle(struct cascade_writer *w, size_t table)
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
                  table + 1, cascade_walk_among(w, table, true, true), nulling);
}

/* A witness is told each step, so two cascades may share a row only if both delete it. */
static void add_repeats(struct cascade_writer *w, size_t table)
{
    const char *updating = cascade_walk_among(w, table, false, true);
    if (updating)
        buffer_printf(&w->sql,
                      " UNION ALL SELECT %d FROM hit WHERE %s GROUP BY id"
                      " HAVING min(v) < max(v) AND bool_or(%s)",
                      CASCADE_SPLIT, cascade_walk_among(w, table, true, true), updating);
}

static void add_doubt(struct cascade_writer *w)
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

void cascade_walk(struct cascade_writer *w)
{
    add_hits(w);
    add_doubt(w);
}
