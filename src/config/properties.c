#include "config/properties.h"

#include "base/mem.h"
#include "config/text.h"
#include "config/url.h"
#include "config/values.h"

enum {
    MAX_PROPERTIES = 200,
    MAX_NAME_BYTES = 100,
    MAX_FILE_BYTES = 64 << 10, /* room for a chain of certificates */
};

static bool is_secret(const char *name)
{
    static const char *const words[] = {"pass", "secret", "pem", "config", "assertion", "token"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}

static const char *scalar_text(struct arena *arena, const config_setting_t *node)
{
    switch (config_setting_type(node)) {
    case CONFIG_TYPE_INT:
    case CONFIG_TYPE_INT64:
        return arena_printf(arena, "%lld", config_setting_get_int64(node));
    case CONFIG_TYPE_BOOL:
        return config_setting_get_bool(node) ? "true" : "false";
    default:
        return arena_strdup(arena, config_setting_get_string(node));
    }
}

static bool split(struct arena *arena, const config_setting_t *node, struct property *out)
{
    const char *text = scalar_text(arena, node);
    if (!text)
        return false;
    if (config_setting_name(node)) {
        char *name = arena_strdup(arena, config_setting_name(node));
        for (char *next = strchr(name, '_'); next; next = strchr(next, '_'))
            *next = '.';
        *out = (struct property){name, text};
    } else {
        const char *equals = strchr(text, '=');
        if (!equals)
            return false;
        out->name = text_trim(arena, text, (size_t)(equals - text));
        out->value = text_trim(arena, equals + 1, strlen(equals + 1));
    }
    size_t size = strspn(out->name, "abcdefghijklmnopqrstuvwxyz0123456789._");
    return size > 0 && size <= MAX_NAME_BYTES && !out->name[size];
}

static bool refuse_form(bool in_files, struct error *err)
{
    error_set(err, ERROR_USAGE, "it must give at most %d properties, named in lower case",
              MAX_PROPERTIES);
    return error_hint(err, "Write [ \"%s\" ].",
                      in_files ? "sasl.password=/etc/tailrace/kafka.pw" : "security.protocol=ssl");
}

static bool read_one(const struct outputs_context *context, const config_setting_t *node,
                     bool in_files, struct output *output, json_t *shown, struct error *err)
{
    struct arena *arena = context->arena;
    struct property *property = &output->properties[output->property_count];
    if (!split(arena, node, property))
        return refuse_form(in_files, err);
    for (const struct property *other = output->properties; other < property; other++)
        if (strcmp(other->name, property->name) == 0)
            return error_set(err, ERROR_USAGE, "%s is given twice", property->name);
    output->property_count++;

    if (in_files)
        property->value = values_path(arena, context->directory, property->value);
    if (!text_check_utf8(property->value, err))
        return error_context(err, "%s", property->name);
    bool hidden = !in_files && is_secret(property->name);
    json_object_set_new(shown, property->name,
                        json_string(hidden ? HIDDEN_SECRET : property->value));
    if (!in_files || !context->reads_secrets)
        return true;
    const char *text = text_read_file(arena, property->value, MAX_FILE_BYTES, err);
    property->value = text ? values_text(arena, text, err) : NULL;
    return property->value || error_context(err, "%s", property->name);
}

json_t *properties_read(const struct outputs_context *context, const config_setting_t *node,
                        bool in_files, struct output *output, struct error *err)
{
    unsigned count = (unsigned)config_setting_length(node);
    if (!config_setting_is_aggregate(node) || output->property_count + count > MAX_PROPERTIES) {
        refuse_form(in_files, err);
        return NULL;
    }
    if (!output->properties)
        output->properties = arena_new(context->arena, MAX_PROPERTIES, sizeof *output->properties);
    json_t *shown = mem_check(json_object());
    for (unsigned i = 0; i < count; i++) {
        if (!read_one(context, config_setting_get_elem(node, i), in_files, output, shown, err)) {
            json_decref(shown);
            return NULL;
        }
    }
    return shown;
}
