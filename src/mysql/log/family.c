#include "mysql/log/family.h"

#include <stdlib.h>

#include "base/mem.h"
#include "mysql/ancestry.h"

static struct family *get(struct registry *registry, struct table_name name)
{
    table_name_key(name, &registry->key);
    return map_get(&registry->families, registry->key.bytes, registry->key.size);
}

struct family *family_find(struct registry *registry, struct table_name name)
{
    struct family *family = registry->families.count ? get(registry, name) : NULL;
    return family && family->heirs.size ? family : NULL;
}

void family_reset(struct family *family)
{
    arena_free(&family->effects.arena);
    family->effects = (struct effects){0};
    family->concerned.size = 0;
    row_decoder_free(family->decoder);
    family->decoder = NULL;
}

static void join(struct registry *registry, struct table_name name, struct followed *table)
{
    struct family *family = get(registry, name);
    if (!family) {
        family = mem_new(1, sizeof *family);
        family->name = table_name_copy(&family->arena, name);
        map_put(&registry->families, registry->key.bytes, registry->key.size, family);
    }
    buffer_add(&family->heirs, (const void *)&table, sizeof(struct followed *));
    family_reset(family);
}

static void leave(struct registry *registry, struct table_name name, struct followed *table)
{
    struct family *family = get(registry, name);
    struct followed **heirs = (struct followed **)(void *)family->heirs.bytes;
    while (*heirs != table)
        heirs++;
    family->heirs.size -= sizeof(struct followed *);
    memmove((void *)heirs, family->heirs.bytes + family->heirs.size, sizeof(struct followed *));
    family_reset(family);
}

static bool is_own_heir(const struct schema *schema)
{
    for (size_t i = 0; i <= schema->ancestor_count; i++) {
        const struct schema *child = i ? schema->ancestors[i - 1] : schema;
        for (size_t j = 0; j < child->foreign_key_count; j++)
            if (ancestry_key_acts(&child->foreign_keys[j]) &&
                table_name_equal(child->foreign_keys[j].parent, schema->name))
                return true;
    }
    return false;
}

static void visit_families(struct registry *registry, struct followed *table,
                           void (*visit)(struct registry *, struct table_name, struct followed *))
{
    const struct schema *schema = table->schema;
    for (size_t i = 0; schema && i < schema->ancestor_count; i++)
        visit(registry, schema->ancestors[i]->name, table);
    if (schema && is_own_heir(schema))
        visit(registry, schema->name, table);
}

void families_join(struct registry *registry, struct followed *table)
{
    visit_families(registry, table, join);
}

void families_leave(struct registry *registry, struct followed *table)
{
    visit_families(registry, table, leave);
}

static void family_free(void *pointer)
{
    struct family *family = pointer;
    family_reset(family);
    buffer_free(&family->heirs);
    buffer_free(&family->concerned);
    buffer_free(&family->layout);
    arena_free(&family->arena);
    free(family);
}

void families_clear(struct registry *registry)
{
    map_free(&registry->families, family_free);
}
