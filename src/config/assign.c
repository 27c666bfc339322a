#include "config/assign.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "config/text.h"
#include "config/units.h"
#include "config/values.h"
#include "model/filter.h"

/* Each parser fills the field and returns the value to show, or fails with NULL. */

static json_t *show_text(const char *text, struct error *err)
{
    return text_check_utf8(text, err) ? mem_check(json_string(text)) : NULL;
}

static json_t *parse_name(const struct setting *setting, const char *text, const char **field,
                          struct error *err)
{
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (text[size] || size < (size_t)setting->min || size > (size_t)setting->max) {
        error_set(err, ERROR_USAGE, "it must be %" PRId64 " to %" PRId64 " of A-Z a-z 0-9 _ -",
                  setting->min, setting->max);
        return NULL;
    }
    *field = text;
    return show_text(text, err);
}

static json_t *parse_path(struct arena *arena, const char *directory, const char *text,
                          const char **field, struct error *err)
{
    *field = values_path(arena, directory, text);
    return show_text(*field, err);
}

static json_t *parse_switch(struct arena *arena, const char *text, bool *field, struct error *err)
{
    static const char *const choices[] = {"false", "true", NULL};
    int64_t on = 0;
    json_t *choice = values_choice(arena, choices, text, &on, err);
    if (!choice)
        return NULL;
    json_decref(choice);
    *field = on;
    return json_boolean(on);
}

static json_t *parse_count(const struct setting *setting, const char *text, int64_t *field,
                           struct error *err)
{
    char *end = NULL;
    *field = strtoll(text, &end, 10);
    if (!*end && *field >= setting->min && *field <= setting->max)
        return mem_check(json_integer(*field));
    error_set(err, ERROR_USAGE, "%.40s is not a whole number from %" PRId64 " to %" PRId64, text,
              setting->min, setting->max);
    return NULL;
}

static json_t *parse_quantity(struct arena *arena, const struct setting *setting, const char *text,
                              int64_t *field, struct error *err)
{
    enum quantity quantity = setting->kind == SETTING_SIZE   ? QUANTITY_SIZE
                             : setting->kind == SETTING_RATE ? QUANTITY_RATE
                                                             : QUANTITY_DURATION;
    if (!units_parse(quantity, text, field, err))
        return NULL;
    if (*field >= setting->min && *field <= setting->max)
        return show_text(units_format(arena, quantity, *field), err);
    error_set(err, ERROR_USAGE, "\"%.40s\" is not from %s to %s", text,
              units_format(arena, quantity, setting->min),
              units_format(arena, quantity, setting->max));
    return NULL;
}

static json_t *parse_patterns(struct arena *arena, const struct assignment *assignment,
                              struct patterns *field, struct error *err)
{
    *field = (struct patterns){0};
    for (size_t i = 0; i < assignment->text_count; i++)
        if (!text_check_utf8(assignment->texts[i], err) ||
            !patterns_parse(arena, assignment->texts[i], field, err))
            return NULL;
    if (field->count < (size_t)assignment->setting->min) {
        error_set(err, ERROR_USAGE, "it names no table");
        error_hint(err, "Give patterns such as \"shop.*\" or \"crm.contacts\".");
        return NULL;
    }
    json_t *shown = mem_check(json_array());
    for (size_t i = 0; i < field->count; i++)
        json_array_append_new(shown, json_string(filter_spell(arena, field->items[i])));
    return shown;
}

static json_t *parse_single(struct arena *arena, const struct assignment *assignment, void *field,
                            struct error *err)
{
    const struct setting *setting = assignment->setting;
    const char *text = values_text(arena, assignment->texts[0], err);
    if (!text)
        return NULL;
    switch (setting->kind) {
    case SETTING_NAME:
        return parse_name(setting, text, field, err);
    case SETTING_TEXT:
        *(const char **)field = text;
        return show_text(text, err);
    case SETTING_PATH:
        return parse_path(arena, assignment->directory, text, field, err);
    case SETTING_CHOICE:
        return values_choice(arena, setting->choices, text, field, err);
    case SETTING_SWITCH:
        return parse_switch(arena, text, field, err);
    case SETTING_TEMPLATE:
        return values_template(arena, setting->choices, text, field, err);
    case SETTING_ADDRESS:
        return url_parse_address(arena, text, field, err) ? show_text(text, err) : NULL;
    case SETTING_WEBHOOK:
        return values_webhook(arena, text, field, err);
    case SETTING_COUNT:
        return parse_count(setting, text, field, err);
    case SETTING_URL:
        if (!url_parse(arena, text, assignment->schemes, field, err))
            return NULL;
        return show_text(((const struct url *)field)->shown, err);
    case SETTING_CONNINFO:
        if (!conninfo_parse(arena, text, field, err))
            return NULL;
        return show_text(((const struct conninfo *)field)->shown, err);
    default:
        return parse_quantity(arena, setting, text, field, err);
    }
}

json_t *assignment_parse(struct arena *arena, const struct assignment *assignment, void *fields,
                         struct error *err)
{
    const struct setting *setting = assignment->setting;
    void *field = (char *)fields + setting->offset;
    switch (setting->kind) {
    case SETTING_PATTERNS:
        return parse_patterns(arena, assignment, field, err);
    case SETTING_NAMES:
        return values_names(
            arena, (struct names){.items = assignment->texts, .count = assignment->text_count},
            (size_t)setting->max, text_same, field, err);
    case SETTING_RULES:
    case SETTING_OUTPUTS: /* the default; a file's are more than text */
        return mem_check(json_array());
    default:
        return parse_single(arena, assignment, field, err);
    }
}

void settings_show(struct settings *settings, const struct setting *setting, json_t *shown,
                   const char *origin)
{
    struct setting_value *value = &settings->values[setting - setting_table];
    json_decref(value->shown);
    value->shown = shown;
    value->origin = origin;
}

bool settings_assign(struct settings *settings, const struct assignment *assignment,
                     struct error *err)
{
    const struct setting *setting = assignment->setting;
    json_t *shown = assignment_parse(&settings->arena, assignment, settings, err);
    if (!shown)
        return error_context(err, "%s: bad value for %s",
                             assignment->origin ? assignment->origin : "default", setting->name);
    settings_show(settings, setting, shown, assignment->origin);
    return true;
}
