#include "warehouse/layout.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/mem.h"
#include "model/native.h"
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

/* What the settings ask for, before any substitute. */
static const char *spell(struct arena *arena, const struct schema *schema, const char *name)
{
    return schema->presentation.lower ? names_lower(arena, name) : name;
}

static struct table_name spell_table(struct arena *arena, const struct schema *schema)
{
    struct table_name name =
        schema->presentation.target.db ? schema->presentation.target : schema->name;
    return (struct table_name){spell(arena, schema, name.db), spell(arena, schema, name.table)};
}

static void name_column(struct arena *arena, struct layout_column *column, const char *name)
{
    column->name = name;
    column->quoted = names_quote(arena, name);
}

static void give_way(struct layout *layout, struct layout_column *column)
{
    const char *source = column->source->name;
    const char *lower = names_lower(&layout->arena, source);
    if (strcmp(lower, source) != 0)
        name_column(&layout->arena, column,
                    names_substitute(&layout->arena, NAME_COLUMN, lower, source));
}

/* Of columns that differ only in case, none but the one in lower case keeps the name. So their
 * order does not matter. */
static void separate_columns(struct layout *layout)
{
    struct map firsts = {0};
    for (size_t i = 0; i < layout->column_count; i++) {
        struct layout_column *column = &layout->columns[i];
        struct layout_column *first = map_get(&firsts, column->name, strlen(column->name));
        if (first) {
            give_way(layout, first);
            give_way(layout, column);
        } else {
            map_put(&firsts, column->name, strlen(column->name), column);
        }
    }
    map_free(&firsts, NULL);
}

struct layout *layout_new(struct schema *schema)
{
    struct layout *layout = mem_new(1, sizeof *layout);
    struct arena *arena = &layout->arena;
    layout->schema = schema_hold(schema);
    struct table_name name = spell_table(arena, schema);
    layout->name.db = names_map(arena, NAME_SCHEMA, name.db);
    layout->name.table = names_map(arena, NAME_TABLE, name.table);
    layout->column_count = schema->column_count;
    layout->columns = arena_new(arena, schema->column_count, sizeof *layout->columns);
    for (size_t i = 0; i < schema->column_count; i++) {
        struct layout_column *column = &layout->columns[i];
        column->source = &schema->columns[i];
        name_column(arena, column,
                    names_map(arena, NAME_COLUMN, spell(arena, schema, column->source->name)));
        column->type = native_type_of(arena, column->source);
        layout->has_native |= column->source->type == TYPE_NATIVE;
    }
    if (schema->presentation.lower)
        separate_columns(layout);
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

static const struct layout_column *find_source(const struct layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->column_count; i++)
        if (strcmp(layout->columns[i].source->name, name) == 0)
            return &layout->columns[i];
    return NULL;
}

const struct layout_column *layout_find_origin(const struct layout *from, const struct layout *to,
                                               size_t index)
{
    const struct layout_column *origin = find_source(from, to->columns[index].source->name);
    if (origin)
        return origin;
    origin = layout_find(from, to->columns[index].name);
    return origin && !find_source(to, origin->source->name) ? origin : NULL;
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
                           const char *spelled, const char *mapped)
{
    if (strcmp(spelled, mapped) != 0)
        buffer_printf(out, "%s%s \"%s\" is named \"%s\"", out->size ? ", " : "In the warehouse, ",
                      what, name, mapped);
}

char *layout_substitutes(const struct layout *layout)
{
    struct arena arena = {0};
    struct buffer out = {0};
    struct table_name name = spell_table(&arena, layout->schema);
    bool as_source = strcmp(name.db, layout->schema->name.db) == 0;
    add_substitute(&out, as_source ? "database" : "schema", name.db, name.db, layout->name.db);
    add_substitute(&out, "table", name.table, name.table, layout->name.table);
    for (size_t i = 0; i < layout->column_count; i++) {
        const char *source = layout->columns[i].source->name;
        add_substitute(&out, "column", source, spell(&arena, layout->schema, source),
                       layout->columns[i].name);
    }
    arena_free(&arena);
    if (!out.size)
        return NULL;
    buffer_add_byte(&out, '.');
    return buffer_take_text(&out);
}
