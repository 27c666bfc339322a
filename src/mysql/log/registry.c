#include "mysql/log/registry.h"

#include <stdlib.h>

#include "base/mem.h"
#include "mysql/log/family.h"

struct followed *registry_find(struct registry *registry, struct table_name name)
{
    table_name_key(name, &registry->key);
    return map_get(&registry->by_name, registry->key.bytes, registry->key.size);
}

struct followed *registry_get(struct registry *registry, struct table_name name)
{
    struct followed *table = registry_find(registry, name);
    if (!table) {
        table = mem_new(1, sizeof *table);
        table->registry = registry;
        table->name = table_name_copy(&table->arena, name);
        table->wanted = filter_matches(registry->filter, name, registry->fold_case);
        map_put(&registry->by_name, registry->key.bytes, registry->key.size, table);
    }
    return table;
}

struct followed *registry_next(const struct registry *registry, size_t *at)
{
    return map_next(&registry->by_name, at);
}

static void followed_free(void *pointer)
{
    struct followed *table = pointer;
    followed_set_schema(table, NULL);
    position_free(&table->start);
    arena_free(&table->arena);
    free(table->lost);
    free(table);
}

void registry_forget(struct registry *registry, struct followed *table)
{
    if (table->epoch)
        return;
    table_name_key(table->name, &registry->key);
    followed_free(map_remove(&registry->by_name, registry->key.bytes, registry->key.size));
}

void registry_clear(struct registry *registry)
{
    map_free(&registry->by_name, followed_free);
    families_clear(registry);
    buffer_free(&registry->key);
}

void followed_begin(struct followed *table, struct schema *schema, uint64_t epoch,
                    const struct position *start)
{
    if (epoch < table->epoch)
        return;
    table->wanted = true;
    table->epoch = epoch;
    followed_set_schema(table, schema);
    table->has_start = start != NULL;
    if (start)
        position_copy(&table->start, start);
}

void followed_move(struct followed *from, struct followed *to, struct schema *schema)
{
    if (to != from) {
        to->epoch = from->epoch;
        to->noticed = true;
        to->has_start = from->has_start;
        position_copy(&to->start, &from->start);
        followed_set_schema(from, NULL);
        /* News of the old name must not pass for news of this epoch. */
        from->epoch = 0;
        from->noticed = false;
    }
    followed_set_schema(to, schema);
}

void followed_set_schema(struct followed *table, struct schema *schema)
{
    schema_hold(schema);
    families_leave(table->registry, table);
    schema_release(table->schema);
    table->schema = schema;
    families_join(table->registry, table);
    if (table->decoder)
        row_decoder_free(table->decoder);
    table->decoder = NULL;
    buffer_free(&table->layout);
}
