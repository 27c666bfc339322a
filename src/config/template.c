#include "config/template.h"

#include <libconfig.h>

#include "base/mem.h"
#include "config/table.h"

static void add_string(struct buffer *out, const char *text)
{
    buffer_add_byte(out, '"');
    for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
        if (*next < ' ')
            buffer_printf(out, "\\x%02x", *next);
        else
            buffer_printf(out, "%s%c", *next == '"' || *next == '\\' ? "\\" : "", *next);
    }
    buffer_add_byte(out, '"');
}

static void add_value(struct buffer *out, const struct settings *settings,
                      const struct override *given)
{
    const json_t *list = settings->values[setting_find(given->name) - setting_table].shown;
    if (!json_is_array(list)) {
        add_string(out, given->text);
        return;
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        buffer_add_text(out, i ? ", " : "[ ");
        add_string(out, json_string_value(json_array_get(list, i)));
    }
    buffer_add_text(out, " ]");
}

static const struct override *override_on(const struct settings_request *request,
                                          const config_t *template, unsigned line)
{
    for (size_t i = 0; i < request->override_count; i++) {
        const config_setting_t *node =
            mem_check(config_lookup(template, request->overrides[i].name));
        if (config_setting_source_line(node) == line)
            return &request->overrides[i];
    }
    return NULL;
}

/* In the template, each setting that has a flag is alone on its line. */
void template_fill(const struct settings_request *request, const struct settings *settings,
                   struct buffer *out)
{
    config_t template;
    config_init(&template);
    config_read_string(&template, template_text);
    unsigned number = 1;
    for (const char *line = template_text; *line; number++) {
        size_t size = strcspn(line, "\n") + 1;
        const struct override *given = override_on(request, &template, number);
        if (given) {
            buffer_add(out, line, strcspn(line, "="));
            buffer_add_text(out, "= ");
            add_value(out, settings, given);
            buffer_add_text(out, ";\n");
        } else {
            buffer_add(out, line, size);
        }
        line += size;
    }
    config_destroy(&template);
}
