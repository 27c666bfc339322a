#include "mysql/show_create.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/utf8.h"

enum {
    MAX_KEY_PARTS = 64,
};

static char unescape(char letter)
{
    switch (letter) {
    case '0':
        return '\0';
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 'Z':
        return '\032';
    default:
        return letter;
    }
}

/* A `name` or a 'string', added to `out` unless that is NULL. */
static bool take_quoted(const char **at, char mark, struct buffer *out)
{
    if (**at != mark)
        return false;
    for (const char *next = *at + 1; *next; next++) {
        char byte = *next;
        if (byte == mark && next[1] != mark) {
            *at = next + 1;
            return true;
        }
        if (byte == mark)
            next++;
        else if (byte == '\\' && mark == '\'' && next[1])
            byte = unescape(*++next);
        if (out)
            buffer_add_byte(out, (uint8_t)byte);
    }
    return false;
}

/* Moves past the next `text` that is outside all quotes. */
static bool find(const char **at, const char *text)
{
    while (**at) {
        if (text_take(at, text))
            return true;
        if (!take_quoted(at, '`', NULL) && !take_quoted(at, '\'', NULL))
            ++*at;
    }
    return false;
}

char *show_create_stable(const char *text)
{
    struct buffer out = {0};
    const char *at = text;
    if (find(&at, " AUTO_INCREMENT=")) {
        buffer_add(&out, text, (size_t)(at - text) - strlen(" AUTO_INCREMENT="));
        text = at + strspn(at, "0123456789");
    }
    buffer_add_text(&out, text);
    return buffer_take_text(&out);
}

static const char *take_name(const char **at, struct arena *arena)
{
    struct buffer name = {0};
    const char *copy = take_quoted(at, '`', &name) ? arena_strdup(arena, buffer_text(&name)) : NULL;
    buffer_free(&name);
    return copy;
}

/* "(`a`, `b`)". Returns how many, or 0. */
static size_t take_names(const char **at, struct arena *arena, const char *names[MAX_KEY_PARTS])
{
    if (!text_take(at, "("))
        return 0;
    for (size_t count = 0; count < MAX_KEY_PARTS;) {
        names[count] = take_name(at, arena);
        if (!names[count++])
            return 0;
        if (text_take(at, ")"))
            return count;
        if (!text_take(at, ", ") && !text_take(at, ","))
            return 0;
    }
    return 0;
}

/* InnoDB treats SET DEFAULT as RESTRICT. */
static bool take_action(const char **at, const char *event, enum key_action *out)
{
    if (!text_take(at, event))
        return true;
    if (text_take(at, "CASCADE"))
        *out = KEY_ACTION_CASCADE;
    else if (text_take(at, "SET NULL"))
        *out = KEY_ACTION_SET_NULL;
    else
        return text_take(at, "RESTRICT") || text_take(at, "NO ACTION") ||
               text_take(at, "SET DEFAULT");
    return true;
}

static bool take_parent(const char **at, struct schema *schema, struct table_name *out)
{
    *out = (struct table_name){schema->name.db, take_name(at, &schema->arena)};
    if (out->table && text_take(at, "."))
        *out = (struct table_name){out->table, take_name(at, &schema->arena)};
    return out->table != NULL;
}

/* "(`a`) REFERENCES `db`.`t` (`b`) ON DELETE CASCADE ON UPDATE SET NULL" */
static bool take_foreign_key(const char **at, struct schema *schema, struct foreign_key *key)
{
    struct arena *arena = &schema->arena;
    const char *names[MAX_KEY_PARTS];
    const char *parent_names[MAX_KEY_PARTS];
    size_t count = take_names(at, arena, names);
    if (!count || !text_take(at, " REFERENCES ") || !take_parent(at, schema, &key->parent) ||
        !text_take(at, " ") || take_names(at, arena, parent_names) != count)
        return false;
    key->column_count = count;
    key->parent_columns = arena_copy(arena, (const void *)parent_names, count * sizeof *names);
    key->columns = arena_new(arena, count, sizeof *key->columns);
    for (size_t i = 0; i < count; i++) {
        size_t *index = &key->columns[i];
        while (*index < schema->column_count &&
               strcasecmp(schema->columns[*index].name, names[i]) != 0)
            ++*index;
        if (*index == schema->column_count)
            return false;
    }
    return take_action(at, " ON DELETE ", &key->on_delete) &&
           take_action(at, " ON UPDATE ", &key->on_update) && (**at == ',' || **at == '\n');
}

bool show_create_foreign_keys(const char *text, struct schema *schema)
{
    struct buffer keys = {0};
    bool ok = true;
    while (ok && find(&text, "\n  CONSTRAINT ")) {
        struct foreign_key key = {.name = take_name(&text, &schema->arena)};
        if (!text_take(&text, " FOREIGN KEY "))
            continue;
        ok = key.name && take_foreign_key(&text, schema, &key);
        buffer_add(&keys, &key, sizeof key);
    }
    if (ok && keys.size) {
        schema->foreign_keys = arena_copy(&schema->arena, keys.bytes, keys.size);
        schema->foreign_key_count = keys.size / sizeof *schema->foreign_keys;
    }
    buffer_free(&keys);
    return ok;
}

/* Moves past the parenthesis that closes one that is open. */
static bool close_parenthesis(const char **at)
{
    for (size_t depth = 1; **at;) {
        if (take_quoted(at, '`', NULL) || take_quoted(at, '\'', NULL))
            continue;
        char byte = *(*at)++;
        depth += byte == '(';
        if (byte == ')' && --depth == 0)
            return true;
    }
    return false;
}

/* " int GENERATED ALWAYS AS ((`a` + 1)) VIRTUAL," after a column's name. */
static const char *read_expression(const char *at, struct arena *arena)
{
    const char *next_line = at;
    if (!find(&next_line, "\n") || !find(&at, " GENERATED ALWAYS AS (") || at > next_line)
        return NULL;
    const char *start = at;
    if (!close_parenthesis(&at))
        return NULL;
    size_t size = (size_t)(at - start) - 1;
    if (!text_take(&at, " VIRTUAL") && !text_take(&at, " STORED"))
        return NULL;
    char *mended = utf8_mend(arena_copy(arena, start, size)); /* a literal may hold any bytes */
    const char *expression = arena_strdup(arena, mended);
    free(mended);
    return expression;
}

void show_create_expressions(const char *text, struct schema *schema)
{
    struct arena names = {0};
    while (find(&text, "\n  ")) {
        const char *name = take_name(&text, &names);
        size_t index = name ? schema_find_column(schema, name) : schema->column_count;
        if (index < schema->column_count && schema->columns[index].generated)
            schema->columns[index].expression = read_expression(text, &schema->arena);
    }
    arena_free(&names);
}

/* The catalog is kept in utf8mb3, and shows each character beyond that as "?". */
static bool outgrows_catalog(const char *charset)
{
    static const char *const charsets[] = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"};
    for (size_t i = 0; charset && i < COUNT_OF(charsets); i++)
        if (strcmp(charset, charsets[i]) == 0)
            return true;
    return !charset;
}

static bool take_label(const char **at, const char *charset, struct arena *arena, struct span *out)
{
    if (text_take(at, "x")) /* bytes that are not utf8mb3 */
        return take_quoted(at, '\'', NULL);
    struct buffer label = {0};
    bool ok = take_quoted(at, '\'', &label);
    const char *text = buffer_text(&label);
    if (!memchr(text, '?', label.size) || !outgrows_catalog(charset))
        *out = (struct span){arena_copy(arena, text, label.size), label.size};
    buffer_free(&label);
    return ok;
}

bool show_create_labels(const char *type, struct arena *arena, struct column *column)
{
    struct buffer labels = {0};
    bool ok = find(&type, "(");
    for (bool more = ok; more; more = ok && text_take(&type, ",")) {
        struct span label = {0};
        ok = take_label(&type, column->charset, arena, &label);
        buffer_add(&labels, &label, sizeof label);
    }
    ok = ok && text_take(&type, ")");
    if (ok) {
        column->labels = arena_copy(arena, labels.bytes, labels.size);
        column->label_count = labels.size / sizeof *column->labels;
    }
    buffer_free(&labels);
    return ok;
}
