/* The tables are nodes and their foreign keys edges. From each key that refers to the parent, marks
 * spread downwards until none changes: "rows are deleted", "these columns are set", and "the
 * warehouse cannot know which rows". */
#include "mysql/log/effects.h"

#include <strings.h>

#include "mysql/ancestry.h"
#include "mysql/log/key_columns.h"

enum {
    /* In 5.7.20, a row that one delete both removes and sets to NULL may stay, as an orphan. */
    MIXED_ACTIONS_WORK_SINCE = 80000,
};

struct node {
    struct schema *schema;
    struct followed *table; /* NULL unless it is followed */
    struct edge *edges;     /* to its children */
    bool mixed;             /* on such a server, the parent's delete can do both to it */

    /* For one walk. */
    bool reached;
    bool deleted;
    bool *set;         /* for each column */
    struct edge *ways; /* the further keys that led here */
    const char *lost;
};

struct edge {
    struct edge *next;
    struct node *parent;
    struct node *child;
    const struct foreign_key *key;
    size_t *parent_columns;
    struct edge *next_way;
};

struct graph {
    struct arena *arena;
    struct map by_name;
    struct buffer key;
    struct node **reached; /* in order */
    size_t reached_count;
    size_t way_count;
    bool moved; /* a mark has changed */
};

static struct node *find_node(struct graph *graph, struct table_name name)
{
    table_name_key(name, &graph->key);
    return map_get(&graph->by_name, graph->key.bytes, graph->key.size);
}

static void add_node(struct graph *graph, struct schema *schema, struct followed *table)
{
    struct node *node = find_node(graph, schema->name);
    if (!node) {
        node = arena_new(graph->arena, 1, sizeof *node);
        map_put(&graph->by_name, graph->key.bytes, graph->key.size, node);
    }
    if (table || !node->schema || !node->schema->column_count)
        *node = (struct node){.schema = schema, .table = table};
}

static size_t *find_parent_columns(struct arena *arena, const struct schema *parent,
                                   const struct foreign_key *key)
{
    size_t *columns = arena_new(arena, key->column_count, sizeof *columns);
    for (size_t i = 0; i < key->column_count; i++) {
        columns[i] =
            key_columns_find(parent, key->parent_columns[i], strlen(key->parent_columns[i]));
        if (columns[i] == parent->column_count)
            return NULL;
    }
    return columns;
}

/* InnoDB takes a table's children in the order of "database/constraint". */
static bool comes_before(const struct edge *a, const struct edge *b)
{
    int order = strcmp(a->child->schema->name.db, b->child->schema->name.db);
    return order ? order < 0
                 : a->key->name && b->key->name && strcmp(a->key->name, b->key->name) < 0;
}

/* Other engines perform no cascades, or log them. */
static void add_edges(struct graph *graph, struct node *child)
{
    for (size_t i = 0; i < child->schema->foreign_key_count; i++) {
        const struct foreign_key *key = &child->schema->foreign_keys[i];
        struct node *parent = ancestry_key_acts(key) ? find_node(graph, key->parent) : NULL;
        if (!parent ||
            (parent->schema->engine && strcasecmp(parent->schema->engine, "InnoDB") != 0))
            continue;
        struct edge *edge = arena_new(graph->arena, 1, sizeof *edge);
        *edge =
            (struct edge){.parent = parent,
                          .child = child,
                          .key = key,
                          .parent_columns = find_parent_columns(graph->arena, parent->schema, key)};
        struct edge **link = &parent->edges;
        while (*link && comes_before(*link, edge))
            link = &(*link)->next;
        edge->next = *link;
        *link = edge;
    }
}

static bool key_agrees(const struct edge *edge, bool copies)
{
    for (size_t i = 0; edge->parent_columns && i < edge->key->column_count; i++)
        if (!key_columns_agree(&edge->parent->schema->columns[edge->parent_columns[i]],
                               &edge->child->schema->columns[edge->key->columns[i]], copies))
            return false;
    return true;
}

static void mark(struct graph *graph, bool *flag)
{
    graph->moved = graph->moved || !*flag;
    *flag = true;
}

static void lose(struct graph *graph, struct node *node, const char *reason)
{
    if (node->lost || !reason)
        return;
    node->lost = reason;
    graph->moved = true;
}

static void set_columns(struct graph *graph, const struct edge *edge)
{
    struct node *child = edge->child;
    for (size_t i = 0; i < edge->key->column_count; i++)
        mark(graph, &child->set[edge->key->columns[i]]);
    for (size_t i = 0; i < child->schema->column_count; i++) {
        const struct column *column = &child->schema->columns[i];
        if (column->generated && key_columns_feed(child->schema, child->set, column->expression)) {
            mark(graph, &child->set[i]);
            lose(graph, child, "a cascade set a column on which a generated column depends");
        }
    }
}

static void reach_node(struct graph *graph, struct node *node)
{
    if (node->reached)
        return;
    mark(graph, &node->reached);
    graph->reached[graph->reached_count++] = node;
    if (!node->table)
        node->lost = arena_printf(graph->arena, "a cascade came through %s.%s, which %s",
                                  node->schema->name.db, node->schema->name.table,
                                  "is not captured or is being copied");
}

/* Performs the key's action for a parent's row that is deleted, or else updated. */
static void cross(struct graph *graph, const struct edge *edge, bool deletes)
{
    bool cascades = (deletes ? edge->key->on_delete : edge->key->on_update) == KEY_ACTION_CASCADE;
    reach_node(graph, edge->child);
    if (deletes && cascades)
        mark(graph, &edge->child->deleted);
    else
        set_columns(graph, edge);
    if (edge->child->mixed && deletes)
        lose(graph, edge->child, "this server may keep a row that cascades both delete and set");
    if (!edge->parent_columns && !edge->child->lost)
        lose(graph, edge->child,
             arena_printf(graph->arena, "a cascade may have come from %s.%s, %s",
                          edge->key->parent.db, edge->key->parent.table,
                          "whose definition could not be read"));
    else if (!key_agrees(edge, cascades && !deletes))
        lose(graph, edge->child, "a cascade came through a key between columns of different types");
}

static bool sets_referenced(const struct edge *edge)
{
    for (size_t i = 0; edge->parent_columns && i < edge->key->column_count; i++)
        if (edge->parent->set[edge->parent_columns[i]])
            return true;
    return !edge->parent_columns;
}

/* InnoDB refuses an update that would cascade into its own table. */
static bool acts_on_update(const struct edge *edge)
{
    return edge->key->on_update != KEY_ACTION_NONE && edge->child != edge->parent;
}

static void add_way(struct graph *graph, struct edge *edge)
{
    for (const struct edge *way = edge->child->ways; way; way = way->next_way)
        if (way->parent == edge->parent)
            return;
    edge->next_way = edge->child->ways;
    edge->child->ways = edge;
    graph->way_count++;
}

static void spread(struct graph *graph, struct node *node)
{
    for (struct edge *edge = node->edges; edge; edge = edge->next) {
        bool deletes = node->deleted && edge->key->on_delete != KEY_ACTION_NONE;
        bool updates = acts_on_update(edge) && sets_referenced(edge);
        if (deletes)
            cross(graph, edge, true);
        if (updates)
            cross(graph, edge, false);
        if (deletes || updates) {
            lose(graph, edge->child, node->lost);
            add_way(graph, edge);
        }
    }
}

/* All that lies below a lost table is lost. */
static void collect(struct graph *graph, struct outcome *out)
{
    size_t count = graph->reached_count;
    out->tables = (struct followed **)arena_new(graph->arena, count, sizeof(struct followed *));
    out->reach = arena_new(graph->arena, graph->way_count, sizeof *out->reach);
    out->casualties = arena_new(graph->arena, count, sizeof *out->casualties);
    for (size_t i = 0; i < count; i++) {
        const struct node *node = graph->reached[i];
        if (node->table && node->lost)
            out->casualties[out->casualty_count++] = (struct casualty){node->table, node->lost};
        else if (node->table)
            out->tables[out->table_count++] = node->table;
        for (const struct edge *way = node->ways; way && node->table && !node->lost;
             way = way->next_way)
            out->reach[out->reach_count++] =
                (struct reach){node->table->epoch, way->parent->table->epoch};
    }
}

static void unmark(struct graph *graph)
{
    graph->way_count = 0;
    while (graph->reached_count) {
        struct node *node = graph->reached[--graph->reached_count];
        memset(node->set, 0, node->schema->column_count * sizeof *node->set);
        node->reached = node->deleted = false;
        node->ways = NULL;
        node->lost = NULL;
    }
}

static void settle(struct graph *graph)
{
    while (graph->moved) {
        graph->moved = false;
        for (size_t i = 0; i < graph->reached_count; i++)
            spread(graph, graph->reached[i]);
    }
}

static void walk(struct graph *graph, const struct edge *edge, bool deletes, struct outcome *out)
{
    cross(graph, edge, deletes);
    settle(graph);
    collect(graph, out);
    unmark(graph);
}

static void find_mixed(struct graph *graph, const struct node *root)
{
    for (const struct edge *edge = root->edges; edge; edge = edge->next)
        if (edge->key->on_delete != KEY_ACTION_NONE)
            cross(graph, edge, true);
    settle(graph);
    for (size_t i = 0; i < graph->reached_count; i++) {
        struct node *node = graph->reached[i];
        for (size_t j = 0; node->deleted && j < node->schema->column_count; j++)
            node->mixed = node->mixed || node->set[j];
    }
    unmark(graph);
}

static void build(struct graph *graph, struct followed *const *heirs, size_t heir_count)
{
    for (size_t i = 0; i < heir_count; i++) {
        struct schema *schema = heirs[i]->schema;
        add_node(graph, schema, heirs[i]);
        for (size_t j = 0; j < schema->ancestor_count; j++)
            add_node(graph, schema->ancestors[j], NULL);
    }
    size_t at = 0;
    for (struct node *node; (node = map_next(&graph->by_name, &at));) {
        node->set = arena_new(graph->arena, node->schema->column_count + 1, sizeof *node->set);
        add_edges(graph, node);
    }
    graph->reached =
        (struct node **)arena_new(graph->arena, graph->by_name.count, sizeof(struct node *));
}

void effects_find(struct effects *out, struct table_name parent, struct followed *const *heirs,
                  size_t heir_count, unsigned server_version)
{
    struct graph graph = {.arena = &out->arena};
    build(&graph, heirs, heir_count);
    const struct node *root = find_node(&graph, parent);
    out->parent = root->schema;
    if (server_version < MIXED_ACTIONS_WORK_SINCE)
        find_mixed(&graph, root);
    for (const struct edge *edge = root->edges; edge; edge = edge->next)
        out->key_count++;
    struct effect *effect = out->keys = arena_new(&out->arena, out->key_count, sizeof *out->keys);
    for (const struct edge *edge = root->edges; edge; edge = edge->next, effect++) {
        effect->foreign_key = (size_t)(edge->key - edge->child->schema->foreign_keys);
        effect->parent_columns = edge->parent_columns;
        effect->column_count = edge->key->column_count;
        if (edge->key->on_delete != KEY_ACTION_NONE)
            walk(&graph, edge, true, &effect->on_delete);
        if (acts_on_update(edge))
            walk(&graph, edge, false, &effect->on_update);
    }
    map_free(&graph.by_name, NULL);
    buffer_free(&graph.key);
}
