/* The catalog keeps no history, so what happened is inferred from what DDL leaves behind:
 *
 * - A column is its attnum, which is never used again.
 * - DDL changes stored values only by a rewrite, which gives the leaf a new filenode. So do
 *   TRUNCATE and VACUUM FULL, but they keep its TOAST table, if it has one, and only ALTER TYPE
 *   also updates the column's pg_attribute row.
 * - ADD COLUMN without a rewrite notes the value of the older rows, whatever becomes of the
 *   default later. A rewrite clears that note. */
#include "postgres/source/follow/compare.h"

#include "base/text.h"

size_t pgs_find_attnum(const struct pgs_table *table, int32_t attnum)
{
    size_t low = 0;
    size_t high = table->schema->column_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->columns[middle].attnum == attnum)
            return middle;
        if (table->columns[middle].attnum < attnum)
            low = middle + 1;
        else
            high = middle;
    }
    return PGS_NOWHERE;
}

/* A key that was dropped and made again may have had duplicates meanwhile. */
static bool same_key(const struct pgs_table *was, const struct pgs_table *now)
{
    bool same = was->key_oid == now->key_oid && was->schema->key_count == now->schema->key_count;
    for (size_t i = 0; same && i < was->schema->key_count; i++)
        same = was->columns[was->schema->key[i]].attnum == now->columns[now->schema->key[i]].attnum;
    return same;
}

/* Labels within a composite or a range are not checked in the log's rows, nor is a composite's
 * layout. So one that was never seen before may have been different when the rows were written. */
static bool gained_inner_traits(const struct pgs_column *from, const struct pgs_column *to)
{
    return to->trait_count - to->label_count > from->trait_count - from->label_count;
}

static const char *judge_new_column(const struct pgs_table *now, size_t at)
{
    if (now->schema->columns[at].generated)
        return "a generated column was added";
    return gained_inner_traits(&(struct pgs_column){0}, &now->columns[at])
               ? "a column of a composite type was added"
               : NULL;
}

static const char *judge_column(const struct pgs_table *was, const struct pgs_table *now, size_t at)
{
    const struct pgs_column *to = &now->columns[at];
    size_t origin = pgs_find_attnum(was, to->attnum);
    if (origin == PGS_NOWHERE && to->attnum <= was->last_attnum)
        return "its columns are not those that were copied";
    if (origin == PGS_NOWHERE)
        return judge_new_column(now, at);
    const struct pgs_column *from = &was->columns[origin];
    if (from->logged != to->logged || (to->is_virtual && from->default_oid != to->default_oid))
        return "a generated column was changed";
    if ((from->type_oid != to->type_oid || from->typmod != to->typmod) &&
        !pgs_widens(&was->schema->columns[origin], &now->schema->columns[at]))
        return "a column's type was changed";
    if (pgs_column_reads_alike(from, to) && !gained_inner_traits(from, to))
        return NULL;
    return to->logged ? "an enum or composite type of it was changed"
                      : "a function or type of a generated column was changed";
}

/* ALTER TYPE makes the column's default anew, which clearing its missing value does not. */
static bool only_cleared(const struct pgs_column *from, const struct pgs_leaf_column *stored,
                         const struct pgs_column *to)
{
    return stored->has_missing && from->default_oid && from->default_oid == to->default_oid;
}

static bool same_toast(const struct pgs_leaf *from, const struct pgs_leaf *to)
{
    return from->toast_oid && from->toast_oid == to->toast_oid;
}

static struct pgs_verdict judge_rewrite(const struct pgs_table *was, const struct pgs_leaf *from,
                                        const struct pgs_table *now, const struct pgs_leaf *to)
{
    struct pgs_verdict verdict = {0};
    for (size_t i = 0; i < now->schema->column_count; i++) {
        size_t origin = pgs_find_attnum(was, now->columns[i].attnum);
        uint32_t version = to->columns[i].version;
        bool kept =
            origin == PGS_NOWHERE
                ? to->columns[i].has_missing
                : same_toast(from, to) || version == from->columns[origin].version ||
                      only_cleared(&was->columns[origin], &from->columns[origin], &now->columns[i]);
        if (!kept && (!verdict.reason || pgs_xid_precedes(version, verdict.xid)))
            verdict = (struct pgs_verdict){"an ALTER may have rewritten its rows", version};
    }
    return verdict;
}

/* SET UNLOGGED and SET LOGGED are rewrites that alter no column. */
static bool stayed_logged(const struct pgs_leaf *from, const struct pgs_leaf *to,
                          uint32_t truncated_by)
{
    return from->filenode == to->filenode || (from->listed && to->listed) ||
           (from->toast_oid ? same_toast(from, to) : to->version == truncated_by);
}

static const char *judge_leaves(const struct pgs_table *was, const struct pgs_table *now,
                                uint32_t truncated_by)
{
    /* Only an older leaf can show that a new one has not been rewritten since its first rows. */
    if (now->leaf_count && !was->leaf_count)
        return "it got its first partition";
    for (size_t i = 0; i < was->leaf_count; i++) {
        const struct pgs_leaf *from = &was->leaves[i];
        const struct pgs_leaf *to = pgs_table_leaf(now, from->oid);
        if (!to || (was->partitioned && to->attached != from->attached))
            return "a partition was dropped or detached";
        if (to->membership != from->membership)
            return "it was taken out of the publication";
        if (!stayed_logged(from, to, truncated_by))
            return "it was rewritten, and may have been unlogged for a while";
    }
    for (size_t i = 0; i < now->leaf_count; i++)
        if (!now->leaves[i].membership)
            return "it has a partition that is not published";
    return NULL;
}

static const char *missing_in(const struct pgs_table *now, uint32_t leaf, size_t column)
{
    return pgs_table_leaf(now, leaf)->columns[column].missing;
}

const char *pgs_fill_text(const struct pgs_table *was, const struct pgs_table *now, size_t column)
{
    return was->leaf_count ? missing_in(now, was->leaves[0].oid, column) : NULL;
}

static const char *judge_fills(const struct pgs_table *was, const struct pgs_table *now)
{
    for (size_t i = 0; i < now->schema->column_count; i++)
        for (size_t j = 1; now->columns[i].attnum > was->last_attnum && j < was->leaf_count; j++)
            if (!text_same(pgs_fill_text(was, now, i), missing_in(now, was->leaves[j].oid, i)))
                return "its partitions differ on the value of a new column";
    return NULL;
}

struct pgs_verdict pgs_judge(const struct pgs_table *was, const struct pgs_table *now,
                             uint32_t truncated_by)
{
    struct pgs_verdict verdict = {0};
    for (size_t i = 0; !verdict.reason && i < was->leaf_count; i++) {
        const struct pgs_leaf *to = pgs_table_leaf(now, was->leaves[i].oid);
        if (to && to->filenode != was->leaves[i].filenode)
            verdict = judge_rewrite(was, &was->leaves[i], now, to);
    }
    if (!verdict.reason && now->unfollowable.kind != PGS_FLAW_NONE)
        verdict.reason = "its changes can no longer be followed";
    if (!verdict.reason && !same_key(was, now))
        verdict.reason = "its key was changed";
    for (size_t i = 0; !verdict.reason && i < now->schema->column_count; i++)
        verdict.reason = judge_column(was, now, i);
    if (!verdict.reason)
        verdict.reason = judge_leaves(was, now, truncated_by);
    if (!verdict.reason)
        verdict.reason = judge_fills(was, now);
    return verdict;
}

bool pgs_has_type(const struct pgs_table *table, size_t column,
                  const struct pgs_attribute *attribute)
{
    return column != PGS_NOWHERE && table->columns[column].type_oid == attribute->type_oid &&
           table->columns[column].typmod == attribute->typmod;
}

bool pgs_has_name(const struct pgs_table *table, size_t column,
                  const struct pgs_attribute *attribute)
{
    return column != PGS_NOWHERE &&
           strcmp(table->schema->columns[column].name, attribute->name) == 0;
}

bool pgs_relation_fits(const struct pgs_table *table, const struct pgs_message *relation,
                       size_t *places)
{
    size_t count = table->schema->column_count;
    size_t logged = 0;
    for (size_t i = 0; i < count; i++)
        logged += table->columns[i].logged;
    const struct pgs_leaf *leaf = pgs_table_leaf(table, relation->oid);
    if (logged != relation->attribute_count || !leaf)
        return false;
    int32_t last_attnum = 0;
    /* The search starts after the last hit, as the orders are nearly always the same. */
    for (size_t i = 0, at = 0; i < logged; i++) {
        const struct pgs_attribute *attribute = &relation->attributes[i];
        for (size_t tried = 0; tried < count && !pgs_has_name(table, at, attribute); tried++)
            at = (at + 1) % count;
        if (!pgs_has_name(table, at, attribute) || !pgs_has_type(table, at, attribute) ||
            !table->columns[at].logged)
            return false;
        /* Columns that have swapped their names are out of order. */
        if (leaf->columns[at].attnum && leaf->columns[at].attnum < last_attnum)
            return false;
        last_attnum = leaf->columns[at].attnum;
        places[i] = at;
    }
    return true;
}
