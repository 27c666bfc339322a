/* A Relation message names columns but does not number them, and a lagging log may show any stage
 * between the followed definition and the catalog's. At such a stage the leaf had, in order of
 * attnum: all the old columns that it still has, some of those that it has dropped since, and then
 * the first few new ones. Types and order usually leave one way to read the message. Where they
 * leave more, names decide if they can, and otherwise nothing is guessed. */
#include <stdlib.h>

#include "postgres/source/follow/compare.h"

/* A column, by its index in each definition. One of the two may be PGS_NOWHERE. */
struct candidate {
    size_t was;
    size_t now;
    int32_t order;
    const struct pgs_attribute *attribute; /* NULL if the stage does not log it */
};

struct puzzle {
    struct arena arena;
    const struct pgs_table *was;
    const struct pgs_table *now;
    const struct pgs_message *relation;
    uint32_t xid;
    struct candidate *old; /* the logged ones, in the leaf's order */
    size_t old_count;
    struct candidate *added;
    size_t added_count;
};

static int by_order(const void *a, const void *b)
{
    return ((const struct candidate *)a)->order - ((const struct candidate *)b)->order;
}

/* A leaf that was made since has the table's order. It is stored with attnum 0 for a column that
 * was dropped before the catalog was read. */
static void list_candidates(struct puzzle *puzzle)
{
    const struct pgs_table *was = puzzle->was;
    const struct pgs_table *now = puzzle->now;
    const struct pgs_leaf *leaf = pgs_table_leaf(was, puzzle->relation->oid);
    const struct pgs_leaf *later = pgs_table_leaf(now, puzzle->relation->oid);
    bool numbered = true;
    puzzle->old = arena_new(&puzzle->arena, was->schema->column_count, sizeof *puzzle->old);
    for (size_t i = 0; i < was->schema->column_count; i++) {
        size_t at = pgs_find_attnum(now, was->columns[i].attnum);
        int32_t order = leaf                ? leaf->columns[i].attnum
                        : at == PGS_NOWHERE ? 0
                                            : later->columns[at].attnum;
        numbered = numbered && order;
        if (was->columns[i].logged)
            puzzle->old[puzzle->old_count++] = (struct candidate){i, at, order, NULL};
    }
    if (numbered)
        qsort(puzzle->old, puzzle->old_count, sizeof *puzzle->old, by_order);
    puzzle->added = arena_new(&puzzle->arena, now->schema->column_count, sizeof *puzzle->added);
    for (size_t i = 0; i < now->schema->column_count; i++)
        if (now->columns[i].attnum > was->last_attnum)
            puzzle->added[puzzle->added_count++] = (struct candidate){.was = PGS_NOWHERE, .now = i};
}

static bool may_be(const struct puzzle *puzzle, const struct candidate *column,
                   const struct pgs_attribute *attribute, bool by_name)
{
    return (pgs_has_type(puzzle->was, column->was, attribute) ||
            pgs_has_type(puzzle->now, column->now, attribute)) &&
           (!by_name || pgs_has_name(puzzle->was, column->was, attribute) ||
            pgs_has_name(puzzle->now, column->now, attribute));
}

/* In how many ways the message can show `added` new columns: 0, 1, or 2 for more. If in one, the
 * candidates get their attributes. */
static int read_as(struct puzzle *puzzle, size_t added, bool by_name)
{
    const struct pgs_attribute *attributes = puzzle->relation->attributes;
    size_t shown = puzzle->relation->attribute_count - added;
    if (added > puzzle->relation->attribute_count || shown > puzzle->old_count)
        return 0;
    for (size_t i = 0; i < added; i++)
        if (!may_be(puzzle, &puzzle->added[i], &attributes[shown + i], by_name))
            return 0;

    /* ways[i * width + gone]: for the candidates from i on, after `gone` were found dropped. */
    size_t width = puzzle->old_count - shown + 1;
    struct arena arena = {0};
    uint8_t *ways = arena_new(&arena, puzzle->old_count + 1, width);
    ways[(puzzle->old_count + 1) * width - 1] = 1;
    for (size_t i = puzzle->old_count; i-- > 0;) {
        const struct candidate *column = &puzzle->old[i];
        for (size_t gone = 0; gone < width && gone <= i; gone++) {
            const uint8_t *next = &ways[(i + 1) * width + gone];
            bool there = i - gone < shown && may_be(puzzle, column, &attributes[i - gone], by_name);
            int sum = (there ? *next : 0) +
                      (column->now == PGS_NOWHERE && gone + 1 < width ? next[1] : 0);
            ways[i * width + gone] = (uint8_t)(sum > 2 ? 2 : sum);
        }
    }
    int count = ways[0];
    for (size_t i = 0, gone = 0; count == 1 && i < puzzle->old_count; i++) {
        struct candidate *column = &puzzle->old[i];
        bool there = i - gone < shown && ways[(i + 1) * width + gone] &&
                     may_be(puzzle, column, &attributes[i - gone], by_name);
        column->attribute = there ? &attributes[i - gone] : NULL;
        gone += !there;
    }
    for (size_t i = 0; count == 1 && i < puzzle->added_count; i++)
        puzzle->added[i].attribute = i < added ? &attributes[shown + i] : NULL;
    arena_free(&arena);
    return count;
}

/* A new column that was last altered before the rows were written had today's name then. */
static bool added_before(const struct puzzle *puzzle, size_t added)
{
    const struct pgs_leaf *leaf = pgs_table_leaf(puzzle->now, puzzle->relation->oid);
    for (size_t i = 0; i < added; i++)
        if (pgs_xid_precedes(puzzle->xid, leaf->columns[puzzle->added[i].now].version))
            return false;
    return true;
}

static bool solve(struct puzzle *puzzle)
{
    size_t readings = 0;
    size_t named = 0;
    size_t most = 0;
    for (size_t added = 0; added <= puzzle->added_count; added++) {
        if (!read_as(puzzle, added, false))
            continue;
        readings++;
        named += read_as(puzzle, added, true) > 0;
        most = added;
    }
    /* A column that came and went may pass for another. */
    bool fleeting =
        puzzle->now->last_attnum - puzzle->was->last_attnum > (int32_t)puzzle->added_count;
    if (readings > 1 || fleeting)
        return named == 1 && added_before(puzzle, most) && read_as(puzzle, most, true) == 1;
    return readings && (read_as(puzzle, most, false) == 1 || read_as(puzzle, most, true) == 1);
}

/* The stage's columns in the table's order, with the generated ones that the log leaves out. */
static size_t list_stage(struct puzzle *puzzle, struct candidate *stage)
{
    const struct pgs_table *was = puzzle->was;
    size_t count = 0;
    for (size_t i = 0; i < puzzle->old_count; i++)
        if (puzzle->old[i].attribute)
            stage[count++] = puzzle->old[i];
    for (size_t i = 0; i < was->schema->column_count; i++) {
        size_t at = pgs_find_attnum(puzzle->now, was->columns[i].attnum);
        if (!was->columns[i].logged && at != PGS_NOWHERE)
            stage[count++] = (struct candidate){.was = i, .now = at};
    }
    for (size_t i = 0; i < count; i++)
        stage[i].order = was->columns[stage[i].was].attnum;
    qsort(stage, count, sizeof *stage, by_order);
    for (size_t i = 0; i < puzzle->added_count && puzzle->added[i].attribute; i++)
        stage[count++] = puzzle->added[i];
    return count;
}

static bool named_as(const struct puzzle *puzzle, const struct candidate *stage, size_t count,
                     bool now)
{
    for (size_t i = 0; i < count; i++)
        if (stage[i].attribute && stage[i].was != PGS_NOWHERE && stage[i].now != PGS_NOWHERE &&
            !pgs_has_name(now ? puzzle->now : puzzle->was, now ? stage[i].now : stage[i].was,
                          stage[i].attribute))
            return false;
    return true;
}

/* False if a generated column's expression is not known under the stage's names. */
static bool draft_columns(struct puzzle *puzzle, const struct candidate *stage, size_t count,
                          struct pgs_table *draft)
{
    const struct pgs_table *was = puzzle->was;
    const struct pgs_table *now = puzzle->now;
    struct schema *schema = draft->schema;
    bool new_names = named_as(puzzle, stage, count, true);
    bool old_names = named_as(puzzle, stage, count, false);
    schema->column_count = count;
    schema->columns = arena_new(&puzzle->arena, count, sizeof *schema->columns);
    draft->columns = arena_new(&puzzle->arena, count, sizeof *draft->columns);
    for (size_t i = 0; i < count; i++) {
        const struct candidate *column = &stage[i];
        if (!column->attribute && !new_names && !old_names)
            return false;
        bool later =
            column->attribute ? pgs_has_type(now, column->now, column->attribute) : new_names;
        const struct pgs_table *from = later ? now : was;
        schema->columns[i] = from->schema->columns[later ? column->now : column->was];
        draft->columns[i] = from->columns[later ? column->now : column->was];
        if (later)
            pgs_labels_wind_back(&draft->columns[i],
                                 column->was == PGS_NOWHERE ? NULL : &was->columns[column->was],
                                 puzzle->xid, &puzzle->arena);
        if (column->attribute)
            schema->columns[i].name = column->attribute->name;
        schema->columns[i].nullable |= column->was == PGS_NOWHERE
                                           ? !pgs_fill_text(was, now, column->now)
                                           : was->schema->columns[column->was].nullable;
        if (draft->columns[i].attnum > draft->last_attnum)
            draft->last_attnum = draft->columns[i].attnum;
    }
    for (size_t i = 0; i < schema->key_count; i++)
        schema->key[i] = pgs_find_attnum(draft, now->columns[now->schema->key[i]].attnum);
    return true;
}

/* Any other new leaf has had no rows yet, and may not exist at this stage. */
static void draft_leaves(struct puzzle *puzzle, const struct candidate *stage,
                         struct pgs_table *draft)
{
    const struct pgs_table *now = puzzle->now;
    size_t count = draft->schema->column_count;
    draft->leaves = arena_new(&puzzle->arena, now->leaf_count, sizeof *draft->leaves);
    for (size_t i = 0; i < now->leaf_count; i++) {
        const struct pgs_leaf *later = &now->leaves[i];
        const struct pgs_leaf *known = pgs_table_leaf(puzzle->was, later->oid);
        if (!known && later->oid != puzzle->relation->oid)
            continue;
        struct pgs_leaf *leaf = &draft->leaves[draft->leaf_count++];
        *leaf = *later;
        leaf->columns = arena_new(&puzzle->arena, count, sizeof *leaf->columns);
        for (size_t j = 0; j < count; j++)
            if (stage[j].now != PGS_NOWHERE)
                leaf->columns[j] = later->columns[stage[j].now];
            else if (known)
                leaf->columns[j] = known->columns[stage[j].was];
    }
}

/* The draft borrows from both tables, so the result is made from its stored form. */
static struct pgs_table *make_stage(struct puzzle *puzzle, struct table_name name)
{
    const struct pgs_table *now = puzzle->now;
    struct candidate *stage = arena_new(
        &puzzle->arena, puzzle->was->schema->column_count + puzzle->added_count, sizeof *stage);
    struct pgs_table draft = {
        .schema = schema_clone(now->schema),
        .oid = now->oid,
        .partitioned = now->partitioned,
        .by_leaf = now->by_leaf,
        .key_oid = now->key_oid,
        .last_attnum = puzzle->was->last_attnum,
    };
    struct pgs_table *table = NULL;
    draft.schema->name = name;
    if (draft_columns(puzzle, stage, list_stage(puzzle, stage), &draft)) {
        struct error damaged;
        draft_leaves(puzzle, stage, &draft);
        pgs_table_seal(&draft);
        struct schema *schema = schema_clone(draft.schema);
        table = pgs_table_from_schema(schema, &damaged);
        schema_release(schema);
    }
    schema_release(draft.schema);
    arena_free(&draft.arena);
    return table;
}

struct pgs_table *pgs_table_between(const struct pgs_table *was, const struct pgs_table *now,
                                    const struct pgs_message *relation, uint32_t xid,
                                    struct table_name name)
{
    if (!pgs_table_leaf(now, relation->oid))
        return NULL;
    struct puzzle puzzle = {.was = was, .now = now, .relation = relation, .xid = xid};
    list_candidates(&puzzle);
    struct pgs_table *table = solve(&puzzle) ? make_stage(&puzzle, name) : NULL;
    arena_free(&puzzle.arena);
    return table;
}
