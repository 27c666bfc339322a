#include "shape/naming.h"

bool naming_tells_apart(const struct rules *rules, struct table_name name, struct table_name other)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rule_matches(&rules->items[i], name) && !rule_matches(&rules->items[i], other))
            return true;
    return false;
}

void naming_bind(const struct rules *rules, struct table_name name, const struct lineage *past,
                 struct arena *arena, struct rule *naming, struct lineage *next)
{
    next->formers = arena_new(arena, past->former_count, sizeof *next->formers);
    for (size_t i = 0; i < past->former_count; i++)
        if (naming_tells_apart(rules, past->formers[i].name, name))
            next->formers[next->former_count++] = past->formers[i];
    struct rules fresh = {.items = arena_new(arena, rules->count, sizeof *fresh.items)};
    for (size_t i = 0; i <= next->former_count; i++) {
        struct former_name step =
            i < next->former_count ? next->formers[i] : (struct former_name){name, true};
        fresh.count = 0;
        for (size_t j = 0; j < rules->count; j++)
            if (i == 0 || !rule_matches(&rules->items[j], next->formers[i - 1].name))
                fresh.items[fresh.count++] = rules->items[j];
        struct rule found = rules_choose(&fresh, step.name);
        if (found.has_mode || found.mode != MODE_MIRROR) {
            naming->mode = found.mode;
            naming->history_keep_ms = found.history_keep_ms;
        }
        if (found.target && step.keeps_target)
            naming->target = found.target;
    }
}

bool naming_knows(const struct lineage *lineage, struct table_name former)
{
    for (size_t i = 0; i < lineage->former_count; i++)
        if (table_name_equal(lineage->formers[i].name, former))
            return true;
    return false;
}

void naming_follow(const struct rules *rules, struct table_name name, const struct lineage *past,
                   struct lineage *next)
{
    for (size_t i = 0; i < past->former_count; i++)
        if (naming_tells_apart(rules, past->formers[i].name, name) &&
            !naming_knows(next, past->formers[i].name))
            next->formers[next->former_count++] = past->formers[i];
}

int64_t naming_history_keep_ms(const struct rules *rules, const struct table *table)
{
    struct arena arena = {0};
    struct lineage past;
    struct error damaged;
    struct rule naming = {0};
    if (lineage_unpack(table_lineage(table), &arena, &past, &damaged))
        naming_bind(rules, table_name_of(table), &past, &arena, &naming, &(struct lineage){0});
    arena_free(&arena);
    return naming.history_keep_ms;
}
