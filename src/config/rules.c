#include "config/rules.h"

#include "base/mem.h"
#include "config/nearest.h"
#include "config/nodes.h"
#include "config/patterns.h"
#include "config/steps.h"
#include "config/units.h"
#include "config/values.h"
#include "model/condition.h"
#include "model/filter.h"

#define EXAMPLE "rules = ( { table = \"shop.customers\"; exclude = [ \"ssn\" ]; } );"

enum {
    MAX_RULES = 2000,
    MIN_KEEP_MS = 1000,
};

enum key {
    KEY_TABLE,
    KEY_MODE,
    KEY_HISTORY_KEEP,
    KEY_EXCLUDE,
    KEY_COLUMNS,
    KEY_CLEAN,
    KEY_MASK,
    KEY_WHERE,
    KEY_TARGET,
};

static const char *const rule_keys[] = {
    [KEY_TABLE] = "table",
    [KEY_MODE] = "mode",
    [KEY_HISTORY_KEEP] = "history_keep",
    [KEY_EXCLUDE] = "exclude",
    [KEY_COLUMNS] = "columns",
    [KEY_CLEAN] = "clean",
    [KEY_MASK] = "mask",
    [KEY_WHERE] = "where",
    [KEY_TARGET] = "target",
    NULL,
};

/* Each reader fills its part of the rule and returns the value to show, or fails with NULL. */

static json_t *read_table(struct arena *arena, const char *text, struct rule *rule,
                          struct error *err)
{
    struct patterns list = {0};
    if (!patterns_parse(arena, text, &list, err))
        return NULL;
    if (list.count != 1) {
        error_set(err, ERROR_USAGE, "it must be one table or pattern");
        error_hint(err, "Write a rule for each, or use a wildcard.");
        return NULL;
    }
    rule->table = list.items[0];
    return mem_check(json_string(filter_spell(arena, rule->table)));
}

static json_t *read_mode(struct arena *arena, const char *text, struct rule *rule,
                         struct error *err)
{
    int64_t mode = 0;
    json_t *shown = values_choice(arena, table_mode_names, text, &mode, err);
    rule->has_mode = true;
    rule->mode = (enum table_mode)mode;
    return shown;
}

static json_t *read_keep(struct arena *arena, const char *text, struct rule *rule,
                         struct error *err)
{
    if (!units_parse(QUANTITY_DURATION, text, &rule->history_keep_ms, err))
        return NULL;
    if (rule->mode != MODE_HISTORY) {
        error_set(err, ERROR_USAGE, "the rule keeps no history");
        error_hint(err, "Add mode = \"history\"; to the same rule.");
        return NULL;
    }
    const int64_t century_ms = INT64_C(36500) * 86400 * 1000;
    if (rule->history_keep_ms < MIN_KEEP_MS || rule->history_keep_ms > century_ms) {
        error_set(err, ERROR_USAGE, "\"%.40s\" is not from 1s to 36500d", text);
        error_hint(err, "To keep history for ever, leave it out.");
        return NULL;
    }
    return mem_check(json_string(units_format(arena, QUANTITY_DURATION, rule->history_keep_ms)));
}

static json_t *read_where(const char *text, struct rule *rule, struct error *err)
{
    struct arena scratch = {0};
    struct condition condition;
    bool ok = condition_parse(text, &scratch, &condition, err);
    arena_free(&scratch);
    rule->where = text;
    return ok ? mem_check(json_string(text)) : NULL;
}

static json_t *read_target(struct arena *arena, const char *text, struct rule *rule,
                           struct error *err)
{
    static const char *const placeholders[] = {"{stream}", "{db}", "{table}", NULL};
    const char *dot = strchr(text, '.');
    if (dot && (dot == text || !dot[1] || strchr(dot + 1, '.'))) {
        error_set(err, ERROR_USAGE, "\"%.200s\" is not of the form table or schema.table", text);
        return NULL;
    }
    if (strpbrk(text, "`\"*") || (dot && (dot[-1] == ' ' || dot[1] == ' '))) {
        error_set(err, ERROR_USAGE, "\"%.200s\" is not a plain name", text);
        error_hint(err, "Write it with no quotes, wildcards or spaces around the dot. {table} "
                        "stands for the source table's name.");
        return NULL;
    }
    return values_template(arena, placeholders, text, &rule->target, err);
}

static json_t *read_columns(struct arena *arena, const config_setting_t *node, size_t least,
                            struct names *field, struct error *err)
{
    struct names given;
    if (!nodes_strings(arena, node, &given) || given.count < least) {
        error_set(err, ERROR_USAGE, "it must be a list of columns, such as [ \"id\", \"name\" ]");
        return NULL;
    }
    return values_names(arena, given, MAX_COLUMN_NAME_BYTES, names_equal, field, err);
}

static json_t *read_value(struct arena *arena, enum key key, const config_setting_t *node,
                          struct rule *rule, struct error *err)
{
    if (key == KEY_EXCLUDE)
        return read_columns(arena, node, 0, &rule->exclude, err);
    if (key == KEY_COLUMNS)
        return read_columns(arena, node, 1, &rule->columns, err);
    if (key == KEY_CLEAN || key == KEY_MASK)
        return steps_read(arena, node, key == KEY_CLEAN, rule, err);
    if (config_setting_type(node) != CONFIG_TYPE_STRING) {
        error_set(err, ERROR_USAGE, "it must be a string in double quotes");
        return NULL;
    }
    const char *text = values_text(arena, config_setting_get_string(node), err);
    if (!text)
        return NULL;
    switch (key) {
    case KEY_TABLE:
        return read_table(arena, text, rule, err);
    case KEY_MODE:
        return read_mode(arena, text, rule, err);
    case KEY_HISTORY_KEEP:
        return read_keep(arena, text, rule, err);
    case KEY_WHERE:
        return read_where(text, rule, err);
    default:
        return read_target(arena, text, rule, err);
    }
}

json_t *rules_read_key(struct arena *arena, const config_setting_t *node, struct rule *rule,
                       struct error *err)
{
    enum key key = KEY_TABLE;
    while (key < KEY_TARGET && strcmp(rule_keys[key], config_setting_name(node)) != 0)
        key++;
    return read_value(arena, key, node, rule, err);
}

static bool check_keys(struct arena *arena, const char *file, const config_setting_t *group,
                       struct error *err)
{
    static const char *const synonyms[][2] = {
        {"filter", "where"}, {"include", "columns"}, {"rename", "target"}, {"name", "table"}};
    for (unsigned i = 0; i < (unsigned)config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, i);
        struct nearest nearest = {.typed = config_setting_name(node)};
        for (const char *const *key = rule_keys; *key; key++)
            nearest_offer(&nearest, *key);
        if (strcmp(nearest.best, nearest.typed) == 0)
            continue;
        for (size_t j = 0; j < COUNT_OF(synonyms); j++)
            nearest_offer_as(&nearest, synonyms[j][0], synonyms[j][1]);
        error_set(err, ERROR_USAGE, "%s: unknown setting \"%.100s\" in a rule",
                  nodes_origin(arena, file, node), nearest.typed);
        return error_hint(err, "Did you mean \"%s\"?", nearest.best);
    }
    return true;
}

/* In the order of rule_keys, so the mode comes before history_keep and clean-ups before masks. */
static bool read_rule(struct arena *arena, const char *file, const config_setting_t *group,
                      enum rules_owner owner, struct rule *rule, json_t *shown, struct error *err)
{
    rule->origin = nodes_origin(arena, file, group);
    if (!config_setting_is_group(group)) {
        error_set(err, ERROR_USAGE, "%s: a rule must be a group", rule->origin);
        return error_hint(err, "Write " EXAMPLE);
    }
    if (!check_keys(arena, file, group, err))
        return false;
    for (enum key key = KEY_TABLE; rule_keys[key]; key++) {
        const config_setting_t *node = config_setting_get_member(group, rule_keys[key]);
        if (!node)
            continue;
        if (owner == RULES_OF_OUTPUT &&
            (key == KEY_MODE || key == KEY_HISTORY_KEEP || key == KEY_TARGET)) {
            error_set(err, ERROR_USAGE, "%s: %s has no meaning in an output's rule",
                      nodes_origin(arena, file, node), rule_keys[key]);
            return error_hint(err, "It is for a warehouse's table: put it in the stream's rules.");
        }
        json_t *value = read_value(arena, key, node, rule, err);
        if (!value)
            return error_context(err, "%s: bad value for a rule's %s",
                                 nodes_origin(arena, file, node), rule_keys[key]);
        json_object_set_new(shown, rule_keys[key], value);
    }
    if (rule->table.db)
        return true;
    error_set(err, ERROR_USAGE, "%s: the rule names no table", rule->origin);
    return error_hint(err, "Write " EXAMPLE);
}

json_t *rules_read(struct arena *arena, const char *file, const config_setting_t *list,
                   enum rules_owner owner, struct rules *out, struct error *err)
{
    const char *origin = nodes_origin(arena, file, list);
    if (!nodes_is_list(list)) {
        error_set(err, ERROR_USAGE, "%s: rules must be a list of groups", origin);
        error_hint(err, "Write " EXAMPLE);
        return NULL;
    }
    size_t count = (size_t)config_setting_length(list);
    if (count > MAX_RULES) {
        error_set(err, ERROR_USAGE, "%s: there are more than %d rules", origin, MAX_RULES);
        error_hint(err, "Let wildcards cover tables that are alike.");
        return NULL;
    }
    *out = (struct rules){arena_new(arena, count, sizeof *out->items), count};
    json_t *all = mem_check(json_array());
    for (unsigned i = 0; i < count; i++) {
        json_t *shown = mem_check(json_object());
        json_array_append_new(all, shown);
        if (!read_rule(arena, file, config_setting_get_elem(list, i), owner, &out->items[i], shown,
                       err)) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}
