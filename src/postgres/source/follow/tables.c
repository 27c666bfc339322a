#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/follow/private.h"

struct table_name pgs_tracked_name(const struct pgs_tracked *tracked)
{
    return (struct table_name){tracked->db, tracked->name};
}

struct pgs_tracked *pgs_tracked_find(const struct pgs_follow *follow, uint32_t oid)
{
    return map_get(&follow->tracked, &oid, sizeof oid);
}

struct pgs_tracked *pgs_tracked_add(struct pgs_follow *follow, uint32_t oid, struct table_name name)
{
    struct pgs_tracked *tracked = mem_new(1, sizeof *tracked);
    tracked->oid = oid;
    tracked->db = mem_strdup(name.db);
    tracked->name = mem_strdup(name.table);
    map_put(&follow->tracked, &oid, sizeof oid, tracked);
    return tracked;
}

static void tracked_free(void *pointer)
{
    struct pgs_tracked *tracked = pointer;
    pgs_table_free(tracked->table);
    pgs_table_free(tracked->ahead);
    buffer_free(&tracked->sight.running);
    free(tracked->cut);
    free(tracked->db);
    free(tracked->name);
    free(tracked);
}

void pgs_tracked_remove(struct pgs_follow *follow, struct pgs_tracked *tracked)
{
    pgs_tracked_set(follow, tracked, NULL, 0);
    tracked_free(map_remove(&follow->tracked, &tracked->oid, sizeof tracked->oid));
}

void pgs_tracked_clear(struct pgs_follow *follow)
{
    map_free(&follow->by_leaf, NULL);
    map_free(&follow->tracked, tracked_free);
    follow->generation++;
}

struct pgs_tracked *pgs_tracked_namesake(const struct pgs_follow *follow, uint32_t oid,
                                         struct table_name name)
{
    struct pgs_tracked *found = NULL;
    struct pgs_tracked *other;
    for (size_t at = 0; (other = map_next(&follow->tracked, &at));)
        if (other->oid != oid && other->wanted && (!found || other->epoch) &&
            table_name_equal(pgs_tracked_name(other), name))
            found = other;
    return found;
}

void pgs_tracked_set(struct pgs_follow *follow, struct pgs_tracked *tracked,
                     struct pgs_table *table, uint64_t epoch)
{
    for (size_t i = 0; tracked->epoch && i < tracked->table->leaf_count; i++) {
        const uint32_t *oid = &tracked->table->leaves[i].oid;
        if (map_get(&follow->by_leaf, oid, sizeof *oid) == tracked)
            map_remove(&follow->by_leaf, oid, sizeof *oid);
    }
    if (table != tracked->table)
        pgs_table_free(tracked->table);
    tracked->table = table;
    tracked->epoch = epoch;
    for (size_t i = 0; epoch && i < table->leaf_count; i++)
        map_put(&follow->by_leaf, &table->leaves[i].oid, sizeof table->leaves[i].oid, tracked);
    tracked->changed = ++follow->generation;
}

void pgs_tracked_drop_ahead(struct pgs_tracked *tracked)
{
    pgs_table_free(tracked->ahead);
    tracked->ahead = NULL;
    tracked->verdict = (struct pgs_verdict){0};
}

void pgs_tracked_rename(struct pgs_follow *follow, struct pgs_tracked *tracked,
                        const struct pgs_table *to, struct table_name name)
{
    const struct listener *listener = &follow->options.listener;
    const struct pgs_table *from = tracked->table;
    size_t count = from && to ? from->schema->column_count : 0;
    struct column_renames renames = {.items = mem_new(count + 1, sizeof *renames.items)};
    for (size_t i = 0; i < count; i++) {
        size_t at = pgs_find_attnum(to, from->columns[i].attnum);
        struct column_rename fate = {
            .from = from->schema->columns[i].name,
            .to = at == PGS_NOWHERE ? NULL : to->schema->columns[at].name,
        };
        if (!fate.to || strcmp(fate.from, fate.to) != 0)
            renames.items[renames.count++] = fate;
    }
    if (listener->rename && (renames.count || !table_name_equal(pgs_tracked_name(tracked), name)))
        listener->rename(listener->context, pgs_tracked_name(tracked), name, renames);
    free(renames.items);
    mem_replace(&tracked->db, name.db);
    mem_replace(&tracked->name, name.table);
}
