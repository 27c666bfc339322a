#include "warehouse/layout.h"

#include <stdlib.h>

#include "base/mem.h"
#include "warehouse/names.h"
#include "warehouse/types.h"

enum {
    /* An index's expression must fit in one page of the catalog. */
    MAX_HASHED_COLUMNS = 200,
};

static void choose_lookup(struct layout *layout)
{
    const struct schema *schema = layout->schema;
    if (schema->key_count) {
        layout->lookup = types_key_fits(schema) ? LOOKUP_PRIMARY_KEY : LOOKUP_HASHED_KEY;
        layout->indexed = schema->key;
        layout->indexed_count = schema->key_count;
        return;
    }
    layout->lookup = LOOKUP_MULTISET;
    layout->indexed_count =
        schema->column_count < MAX_HASHED_COLUMNS ? schema->column_count : MAX_HASHED_COLUMNS;
    layout->indexed = arena_new(&layout->arena, layout->indexed_count, sizeof *layout->indexed);
    for (size_t i = 0; i < layout->indexed_count; i++)
        layout->indexed[i] = i;
}

struct layout *layout_new(struct schema *schema)
{
    struct layout *layout = mem_new(1, sizeof *layout);
    struct arena *arena = &layout->arena;
    layout->schema = schema_hold(schema);
    layout->name.db = names_map(arena, NAME_SCHEMA, schema->name.db);
    layout->name.table = names_map(arena, NAME_TABLE, schema->name.table);
    layout->column_count = schema->column_count;
    layout->columns = arena_new(arena, schema->column_count, sizeof *layout->columns);
    for (size_t i = 0; i < schema->column_count; i++) {
        struct layout_column *column = &layout->columns[i];
        column->source = &schema->columns[i];
        column->name = names_map(arena, NAME_COLUMN, column->source->name);
        column->quoted = names_quote(arena, column->name);
        column->type = types_name(arena, column->source);
    }
    for (size_t i = 0; i < schema->key_count; i++)
        layout->columns[schema->key[i]].in_key = true;
    choose_lookup(layout);
    return layout;
}

void layout_free(struct layout *layout)
{
    if (!layout)
        return;
    schema_release(layout->schema);
    arena_free(&layout->arena);
    free(layout);
}

const struct layout_column *layout_find(const struct layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->column_count; i++)
        if (strcmp(layout->columns[i].name, name) == 0)
            return &layout->columns[i];
    return NULL;
}

bool layout_keeps_index(const struct layout *from, const struct layout *to, const size_t *origins)
{
    if (from->lookup != to->lookup || from->indexed_count != to->indexed_count)
        return false;
    for (size_t i = 0; i < to->indexed_count; i++) {
        const struct layout_column *was = &from->columns[from->indexed[i]];
        const struct layout_column *is = &to->columns[to->indexed[i]];
        if (origins ? origins[to->indexed[i]] != from->indexed[i]
                    : strcmp(was->name, is->name) != 0)
            return false;
        if (to->lookup != LOOKUP_PRIMARY_KEY && strcmp(was->type, is->type) != 0)
            return false;
    }
    return true;
}

static void add_substitute(struct buffer *out, const char *what, const char *name,
                           const char *mapped)
{
    if (strcmp(name, mapped) != 0)
        buffer_printf(out, "%s%s \"%s\" is named \"%s\"", out->size ? ", " : "In the warehouse, ",
                      what, name, mapped);
}

char *layout_substitutes(const struct layout *layout)
{
    struct buffer out = {0};
    add_substitute(&out, "database", layout->schema->name.db, layout->name.db);
    add_substitute(&out, "table", layout->schema->name.table, layout->name.table);
    for (size_t i = 0; i < layout->column_count; i++)
        add_substitute(&out, "column", layout->columns[i].source->name, layout->columns[i].name);
    if (!out.size)
        return NULL;
    buffer_add_byte(&out, '.');
    return buffer_take_text(&out);
}
