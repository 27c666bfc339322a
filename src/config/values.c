#include "config/values.h"

#include <strings.h>

#include "base/mem.h"
#include "config/nearest.h"
#include "config/text.h"
#include "config/url.h"
#include "model/schema.h"

enum {
    MAX_TEMPLATE_BYTES = 256,
    MAX_WEBHOOK_BYTES = 4096,
    MAX_URL_FILE_BYTES = 16 << 10,
};

const char *values_text(struct arena *arena, const char *text, struct error *err)
{
    if (!text_check_utf8(text, err))
        return NULL;
    text = text_trim(arena, text, strlen(text));
    if (*text)
        return text;
    error_set(err, ERROR_USAGE, "it is empty");
    error_hint(err, "Give it a value, or leave it out.");
    return NULL;
}

json_t *values_choice(struct arena *arena, const char *const *choices, const char *text,
                      int64_t *field, struct error *err)
{
    struct nearest nearest = {.typed = text};
    const char *all = "";
    for (int64_t i = 0; choices[i]; i++) {
        if (strcasecmp(choices[i], text) == 0) {
            *field = i;
            return mem_check(json_string(choices[i]));
        }
        nearest_offer(&nearest, choices[i]);
        all = arena_printf(arena, "%s%s\"%s\"", all, i ? ", " : "", choices[i]);
    }
    error_set(err, ERROR_USAGE, "\"%.40s\" is not one of %s", text, all);
    if (nearest.best &&
        nearest.distance < 2 * strlen(nearest.best)) /* they have something in common */
        error_hint(err, "Did you mean \"%s\"?", nearest.best);
    return NULL;
}

json_t *values_names(struct arena *arena, struct names given, size_t max_bytes,
                     bool (*equal)(const char *, const char *), struct names *field,
                     struct error *err)
{
    if (given.count > SCHEMA_MAX_COLUMNS) {
        error_set(err, ERROR_USAGE, "it has more than %d names", SCHEMA_MAX_COLUMNS);
        return NULL;
    }
    *field = (struct names){.items = arena_new(arena, given.count, sizeof *field->items)};
    for (size_t i = 0; i < given.count; i++) {
        const char *name = values_text(arena, given.items[i], err);
        if (!name || strlen(name) > max_bytes) {
            if (name)
                error_set(err, ERROR_USAGE, "it is longer than %zu bytes", max_bytes);
            error_context(err, "name %zu", i + 1);
            return NULL;
        }
        size_t at = 0;
        while (at < field->count && !equal(field->items[at], name))
            at++;
        if (at == field->count)
            field->items[field->count++] = name;
    }
    json_t *shown = mem_check(json_array());
    for (size_t i = 0; i < field->count; i++)
        json_array_append_new(shown, json_string(field->items[i]));
    return shown;
}

json_t *values_template(struct arena *arena, const char *const *placeholders, const char *text,
                        const char **field, struct error *err)
{
    if (strlen(text) > MAX_TEMPLATE_BYTES) {
        error_set(err, ERROR_USAGE, "it is longer than %d bytes", MAX_TEMPLATE_BYTES);
        return NULL;
    }
    const char *normal = "";
    for (const char *rest = text; *rest;) {
        size_t size = strcspn(rest, "{}");
        const char *part = arena_copy(arena, rest, size);
        if (size == 0) {
            size = strcspn(rest, "}");
            size += rest[size] == '}';
            int64_t index = 0;
            json_t *known =
                values_choice(arena, placeholders, arena_copy(arena, rest, size), &index, err);
            if (!known)
                return NULL;
            json_decref(known);
            part = placeholders[index];
        }
        normal = arena_printf(arena, "%s%s", normal, part);
        rest += size;
    }
    *field = normal;
    return mem_check(json_string(normal));
}

json_t *values_webhook(struct arena *arena, const char *text, const char **field, struct error *err)
{
    static const char *const prefixes[] = {"https://", "http://"};
    bool printable = strlen(text) <= MAX_WEBHOOK_BYTES;
    for (const char *next = text; *next; next++)
        printable = printable && (unsigned char)*next > ' ';
    for (size_t i = 0; printable && i < COUNT_OF(prefixes); i++) {
        size_t size = strlen(prefixes[i]);
        if (strncasecmp(text, prefixes[i], size) == 0 && strcspn(text + size, "/?#") > 0) {
            *field = arena_printf(arena, "%s%s", prefixes[i], text + size);
            return mem_check(json_sprintf("%s" HIDDEN_SECRET, prefixes[i]));
        }
    }
    error_set(err, ERROR_USAGE, "it is not an http or https URL");
    error_hint(err, "Write https://host/path, with no spaces, in at most %d bytes.",
               MAX_WEBHOOK_BYTES);
    return NULL;
}

const char *values_url_file(struct arena *arena, const char *file, struct error *err)
{
    const char *text = text_read_file(arena, file, MAX_URL_FILE_BYTES, err);
    return text ? values_text(arena, text, err) : NULL;
}

const char *values_path(struct arena *arena, const char *directory, const char *text)
{
    return directory && *text != '/' ? arena_printf(arena, "%s%s", directory, text) : text;
}
