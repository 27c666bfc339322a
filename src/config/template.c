#include "config/template.h"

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

/* In the template, each setting that has a flag is alone on its line, perhaps commented out. */
static const char *line_of(const char *name)
{
    struct arena arena = {0};
    const char *dot = strchr(name, '.');
    const char *at = template_text;
    if (dot)
        at = strstr(at, arena_printf(&arena, "\n%.*s = {", (int)(dot - name), name));
    at = strstr(at, arena_printf(&arena, "%s%s = ", dot ? " " : "\n", dot ? dot + 1 : name)) + 1;
    arena_free(&arena);
    while (at[-1] != '\n')
        at--;
    return at;
}

static const struct override *override_on(const struct settings_request *request, const char *line)
{
    for (size_t i = 0; i < request->override_count; i++)
        if (line_of(request->overrides[i].name) == line)
            return &request->overrides[i];
    return NULL;
}

void template_fill(const struct settings_request *request, const struct settings *settings,
                   struct buffer *out)
{
    bool has_no_warehouse = settings->journal_dir && !settings->warehouse.text;
    const char *unwanted = has_no_warehouse ? line_of("warehouse.url") : NULL;
    for (const char *line = template_text; *line; line += strcspn(line, "\n") + 1) {
        const struct override *given = override_on(request, line);
        size_t indent = strspn(line, " ");
        const char *rest = line + (given ? strspn(line, " #") : indent);
        buffer_add(out, line, indent);
        if (line == unwanted)
            buffer_add_text(out, "# ");
        buffer_add(out, rest, strcspn(rest, given ? "=" : "\n"));
        if (given) {
            buffer_add_text(out, "= ");
            add_value(out, settings, given);
            buffer_add_byte(out, ';');
        }
        buffer_add_byte(out, '\n');
    }
}
