#include "config/patterns.h"

#include "config/text.h"
#include "model/filter.h"

#define SPACES " \t\r\n"
#define SEPARATORS ",\r\n"

/* A name in backticks, where two stand for one. NULL if it is not closed. */
static const char *take_quoted(struct arena *arena, const char **next)
{
    struct buffer name = {0};
    const char *at = *next + 1;
    for (; *at && (*at != '`' || at[1] == '`'); at += *at == '`' ? 2 : 1)
        buffer_add_byte(&name, (uint8_t)*at);
    const char *result = *at ? arena_strdup(arena, buffer_text(&name)) : NULL;
    buffer_free(&name);
    *next = *at ? at + 1 : at;
    return result;
}

/* NULL if there is no name at *next. */
static const char *take_name(struct arena *arena, const char **next)
{
    const char *name = NULL;
    *next += strspn(*next, " \t");
    if (**next == '`') {
        name = take_quoted(arena, next);
    } else {
        size_t size = strcspn(*next, ".,`" SPACES);
        name = arena_copy(arena, *next, size);
        *next += size;
    }
    *next += strspn(*next, " \t");
    return name && *name ? name : NULL;
}

static bool take_pattern(struct arena *arena, const char **next, struct table_name *out,
                         struct error *err)
{
    const char *start = *next;
    *out = (struct table_name){.db = take_name(arena, next)};
    bool has_dot = **next == '.';
    if (out->db && has_dot) {
        ++*next;
        out->table = take_name(arena, next);
    }
    bool ended = !**next || strchr(SEPARATORS, **next);
    if (out->table && ended)
        return true;

    size_t size = (size_t)(*next - start) + strcspn(*next, SEPARATORS);
    error_set(err, ERROR_USAGE, "\"%.200s\" is not of the form db.table",
              text_trim(arena, start, size));
    if (out->db && !has_dot && ended)
        return error_hint(err, "Name the database and the table; %s takes a whole database.",
                          filter_spell(arena, (struct table_name){out->db, "*"}));
    return error_hint(err, "Put commas between patterns, and backticks around a name that holds "
                           "a dot, a comma or a space: shop.`order items`.");
}

static void append(struct arena *arena, struct patterns *list, struct table_name pattern)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        struct table_name *items = arena_new(arena, list->capacity, sizeof *items);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = pattern;
}

bool patterns_parse(struct arena *arena, const char *text, struct patterns *list, struct error *err)
{
    for (const char *next = text;;) {
        next += strspn(next, "," SPACES);
        if (!*next)
            return true;
        struct table_name pattern;
        if (!take_pattern(arena, &next, &pattern, err))
            return false;
        append(arena, list, pattern);
    }
}
