#include "model/rule.h"

#include "base/text.h"
#include "model/filter.h"

const char *const table_mode_names[] = {
    [MODE_MIRROR] = "mirror",
    [MODE_SOFT_DELETE] = "soft_delete",
    [MODE_HISTORY] = "history",
    NULL,
};

const char *const step_names[] = {
    [STEP_TRIM] = "trim",
    [STEP_LOWER] = "lower",
    [STEP_HASH] = "hash",
    [STEP_NULL] = "null",
    [STEP_REDACT] = "redact",
    [STEP_LAST4] = "last4",
    NULL,
};

static struct table_name fold(struct arena *arena, struct table_name name)
{
    return (struct table_name){names_fold(arena, name.db), names_fold(arena, name.table)};
}

bool rule_matches(const struct rule *rule, struct table_name name)
{
    struct arena arena = {0};
    bool matches = filter_covers(fold(&arena, rule->table), fold(&arena, name), false);
    arena_free(&arena);
    return matches;
}

bool rules_name(const struct rules *rules, struct table_name name)
{
    for (size_t i = 0; i < rules->count; i++)
        if (!filter_has_wildcard(rules->items[i].table.table) &&
            rule_matches(&rules->items[i], name))
            return true;
    return false;
}

static size_t count_literal(const char *pattern)
{
    size_t count = 0;
    for (; *pattern; pattern++)
        count += *pattern != '*' && *pattern != '?';
    return count;
}

/* By how much of the name it spells out, then by having no wildcard, then by letter case. */
static size_t specificity(const struct rule *rule, struct table_name name)
{
    struct table_name pattern = rule->table;
    bool exact = !filter_has_wildcard(pattern.db) && !filter_has_wildcard(pattern.table);
    return 4 * (count_literal(pattern.db) + count_literal(pattern.table)) + (exact ? 2 : 0) +
           filter_covers(pattern, name, false);
}

/* Of two as specific, the later. */
static const struct rule *most_specific(const struct rules *rules, struct table_name name,
                                        bool (*sets)(const struct rule *))
{
    static const struct rule none;
    const struct rule *best = &none;
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        if (sets(rule) && rule_matches(rule, name) &&
            (best == &none || specificity(rule, name) >= specificity(best, name)))
            best = rule;
    }
    return best;
}

static bool sets_mode(const struct rule *rule)
{
    return rule->has_mode || rule->mode != MODE_MIRROR;
}

static bool sets_target(const struct rule *rule)
{
    return rule->target != NULL;
}

struct rule rules_choose(const struct rules *rules, struct table_name name)
{
    const struct rule *moded = most_specific(rules, name, sets_mode);
    return (struct rule){
        .has_mode = moded->has_mode,
        .mode = moded->mode,
        .history_keep_ms = moded->history_keep_ms,
        .target = most_specific(rules, name, sets_target)->target,
    };
}

bool rules_allow_mirror(const struct rules *rules, struct table_name name, enum table_mode was,
                        struct error *err)
{
    if (was == MODE_MIRROR || rules_choose(rules, name).has_mode)
        return true;
    error_set(err, ERROR_USAGE, "%s.%s has mode %s, and no rule gives it a mode", name.db,
              name.table, table_mode_names[was]);
    return error_hint(err, "Give it mode = \"%s\" again, or mode = \"mirror\" to erase its past.",
                      table_mode_names[was]);
}

static const char *fill(struct arena *arena, const char *text, const char *stream,
                        struct table_name name)
{
    const char *const places[][2] = {
        {"{stream}", stream}, {"{db}", name.db}, {"{table}", name.table}};
    struct buffer out = {0};
    while (*text) {
        size_t i = 0;
        while (i < COUNT_OF(places) && !text_starts_with(text, places[i][0]))
            i++;
        if (i == COUNT_OF(places)) {
            buffer_add_byte(&out, (uint8_t)*text++);
            continue;
        }
        buffer_add_text(&out, places[i][1]);
        text += strlen(places[i][0]);
    }
    return arena_take_text(arena, &out);
}

struct table_name rule_target(const struct rule *rule, const char *schema, const char *stream,
                              struct table_name name, struct arena *arena)
{
    const char *table = rule->target ? rule->target : "{table}";
    const char *dot = strchr(table, '.');
    if (dot) {
        schema = arena_copy(arena, table, (size_t)(dot - table));
        table = dot + 1;
    }
    return (struct table_name){fill(arena, schema, stream, name), fill(arena, table, stream, name)};
}
