#include "config/nodes.h"

#include <string.h>

const char *nodes_origin(struct arena *arena, const char *file, const config_setting_t *node)
{
    return arena_printf(arena, "%s:%u", file, config_setting_source_line(node));
}

bool nodes_is_list(const config_setting_t *node)
{
    return config_setting_is_array(node) || config_setting_is_list(node);
}

static struct names split(struct arena *arena, const char *text)
{
    size_t count = 1;
    for (const char *next = text; *next; next++)
        count += *next == ',';
    struct names parts = {.items = arena_new(arena, count, sizeof *parts.items), .count = count};
    for (size_t i = 0; i < count; i++) {
        size_t size = strcspn(text, ",");
        parts.items[i] = arena_copy(arena, text, size);
        text += size + 1;
    }
    return parts;
}

bool nodes_strings(struct arena *arena, const config_setting_t *node, struct names *out)
{
    if (config_setting_type(node) == CONFIG_TYPE_STRING) {
        *out = split(arena, config_setting_get_string(node));
        return true;
    }
    if (!nodes_is_list(node))
        return false;
    *out = (struct names){.count = (size_t)config_setting_length(node)};
    out->items = arena_new(arena, out->count, sizeof *out->items);
    for (size_t i = 0; i < out->count; i++) {
        out->items[i] = config_setting_get_string_elem(node, (int)i);
        if (!out->items[i])
            return false;
    }
    return true;
}

/* A value's text, or NULL if its type cannot serve. A number is let through to a setting that
 * needs a unit, whose parser has the better message. */
static const char *text_of(struct arena *arena, enum setting_kind kind,
                           const config_setting_t *node)
{
    int type = config_setting_type(node);
    bool numeric = kind == SETTING_COUNT || kind == SETTING_DURATION || kind == SETTING_SIZE ||
                   kind == SETTING_RATE;
    if (numeric && (type == CONFIG_TYPE_INT || type == CONFIG_TYPE_INT64))
        return arena_printf(arena, "%lld", config_setting_get_int64(node));
    if (kind == SETTING_SWITCH && type == CONFIG_TYPE_BOOL)
        return config_setting_get_bool(node) ? "true" : "false";
    return type == CONFIG_TYPE_STRING ? config_setting_get_string(node) : NULL;
}

const char *nodes_type_wanted(enum setting_kind kind)
{
    if (kind == SETTING_PATTERNS)
        return "a list of strings, such as [ \"shop.*\", \"crm.contacts\" ]";
    if (kind == SETTING_NAMES)
        return "a list of strings, such as [ \"dbt\", \"analysts\" ]";
    if (kind == SETTING_SWITCH)
        return "true or false";
    return kind == SETTING_COUNT ? "a whole number" : "a string in double quotes";
}

bool nodes_texts(struct arena *arena, enum setting_kind kind, const config_setting_t *node,
                 struct names *out)
{
    if (kind == SETTING_NAMES || (kind == SETTING_PATTERNS && nodes_is_list(node)))
        return nodes_strings(arena, node, out);
    *out = (struct names){.items = arena_new(arena, 1, sizeof *out->items), .count = 1};
    out->items[0] = text_of(arena, kind, node);
    return out->items[0] != NULL;
}
