#include "config/steps.h"

#include "base/mem.h"
#include "config/nodes.h"
#include "config/values.h"

enum {
    MAX_STEPS = 8, /* in one list */
};

struct reading {
    struct arena *arena;
    bool clean_ups_only;
    struct rule *rule;
    json_t *shown;
};

static bool refuse_form(const struct reading *reading, struct error *err)
{
    const char *step = reading->clean_ups_only ? "trim" : "hash";
    error_set(err, ERROR_USAGE, "it must give columns their steps");
    return error_hint(err,
                      "Write { email = \"%s\"; }, or ( { column = \"e mail\"; steps = \"%s\"; } ).",
                      step, step);
}

static struct column_steps *entry_for(struct rule *rule, const char *column)
{
    for (size_t i = 0; i < rule->mask_count; i++) {
        if (!names_equal(rule->masks[i].column, column))
            continue;
        if (strcmp(rule->masks[i].column, column) != 0)
            rule->masks[i].respelled = column;
        return &rule->masks[i];
    }
    rule->masks[rule->mask_count] = (struct column_steps){.column = column};
    return &rule->masks[rule->mask_count++];
}

static bool add_steps(const struct reading *reading, const config_setting_t *node,
                      struct column_steps *entry, json_t *shown, struct error *err)
{
    struct arena *arena = reading->arena;
    struct names given;
    if (!nodes_strings(arena, node, &given) || given.count < 1 || given.count > MAX_STEPS)
        return error_set(err, ERROR_USAGE, "it needs a step in double quotes, or a list of 1 to %d",
                         MAX_STEPS);
    if (!entry->steps)
        entry->steps = arena_new(arena, 2 * (size_t)MAX_STEPS, sizeof *entry->steps);
    for (size_t i = 0; i < given.count; i++) {
        int64_t step = 0;
        const char *text = values_text(arena, given.items[i], err);
        json_t *name = text ? values_choice(arena, step_names, text, &step, err) : NULL;
        if (!name)
            return false;
        json_array_append_new(shown, name);
        if (reading->clean_ups_only && step != STEP_TRIM && step != STEP_LOWER) {
            error_set(err, ERROR_USAGE, "\"%s\" is not a clean-up", step_names[step]);
            return error_hint(err, "Put it under mask.");
        }
        entry->steps[entry->step_count++] = (enum step)step;
    }
    return true;
}

static bool read_column(const struct reading *reading, const config_setting_t *node,
                        struct error *err)
{
    const char *column = config_setting_name(node);
    if (!column) {
        bool whole = config_setting_is_group(node) && config_setting_length(node) == 2 &&
                     config_setting_lookup_string(node, "column", &column);
        node = whole ? config_setting_get_member(node, "steps") : NULL;
        if (!node)
            return refuse_form(reading, err);
    }
    column = values_text(reading->arena, column, err);
    if (!column)
        return error_context(err, "a column's name");
    if (strlen(column) > MAX_COLUMN_NAME_BYTES)
        return error_set(err, ERROR_USAGE, "a column's name is longer than %d bytes",
                         MAX_COLUMN_NAME_BYTES);
    struct column_steps *entry = entry_for(reading->rule, column);
    if (json_object_get(reading->shown, entry->column)) {
        error_set(err, ERROR_USAGE, "column \"%s\" is given twice", column);
        return error_hint(err, "Give its steps as one list, such as [ \"trim\", \"lower\" ].");
    }
    json_t *shown = mem_check(json_array());
    json_object_set_new(reading->shown, entry->column, shown);
    return add_steps(reading, node, entry, shown, err) ||
           error_context(err, "column \"%s\"", column);
}

static bool read_all(const struct reading *reading, const config_setting_t *node, struct error *err)
{
    if (!config_setting_is_aggregate(node))
        return refuse_form(reading, err);
    unsigned count = (unsigned)config_setting_length(node);
    if (count > SCHEMA_MAX_COLUMNS)
        return error_set(err, ERROR_USAGE, "it has more than %d columns", SCHEMA_MAX_COLUMNS);

    struct rule *rule = reading->rule;
    struct column_steps *room = arena_new(reading->arena, rule->mask_count + count, sizeof *room);
    for (size_t i = 0; i < rule->mask_count; i++)
        room[i] = rule->masks[i];
    rule->masks = room;
    for (unsigned i = 0; i < count; i++)
        if (!read_column(reading, config_setting_get_elem(node, i), err))
            return false;
    return true;
}

json_t *steps_read(struct arena *arena, const config_setting_t *node, bool clean_ups_only,
                   struct rule *rule, struct error *err)
{
    struct reading reading = {arena, clean_ups_only, rule, mem_check(json_object())};
    if (read_all(&reading, node, err))
        return reading.shown;
    json_decref(reading.shown);
    return NULL;
}
