#include "model/schema.h"

#include <assert.h>
#include <stdlib.h>

#include "base/mem.h"
#include "model/names.h"

struct schema *schema_new(struct table_name name)
{
    struct schema *schema = mem_new(1, sizeof *schema);
    atomic_init(&schema->references, 1);
    schema->name = table_name_copy(&schema->arena, name);
    return schema;
}

struct schema *schema_hold(struct schema *schema)
{
    if (schema)
        atomic_fetch_add(&schema->references, 1);
    return schema;
}

void schema_release(struct schema *schema)
{
    if (schema && atomic_fetch_sub(&schema->references, 1) == 1) {
        for (size_t i = 0; i < schema->ancestor_count; i++)
            schema_release(schema->ancestors[i]);
        schema_release(schema->origin);
        arena_free(&schema->arena);
        free(schema);
    }
}

/* Cloning and comparing go through the packed form, so that they cannot miss a field. */
struct schema *schema_clone(const struct schema *schema)
{
    struct buffer packed = {0};
    struct error err;
    schema_pack(schema, &packed);
    struct schema *clone = schema_unpack(buffer_span(&packed), &err);
    assert(clone);
    buffer_free(&packed);
    return clone;
}

bool schema_equal(const struct schema *a, const struct schema *b)
{
    struct buffer both = {0};
    schema_pack(a, &both);
    size_t size = both.size;
    schema_pack(b, &both);
    bool equal = both.size == 2 * size && memcmp(both.bytes, both.bytes + size, size) == 0;
    buffer_free(&both);
    return equal;
}

struct schema *schema_origin(struct schema *schema)
{
    return schema && schema->origin ? schema->origin : schema;
}

bool schema_has_cascades(const struct schema *schema)
{
    for (size_t i = 0; i < schema->foreign_key_count; i++)
        if (schema->foreign_keys[i].on_delete != KEY_ACTION_NONE ||
            schema->foreign_keys[i].on_update != KEY_ACTION_NONE)
            return true;
    return false;
}

const struct schema *schema_ancestor(const struct schema *schema, struct table_name name)
{
    for (size_t i = 0; i < schema->ancestor_count; i++)
        if (table_name_equal(schema->ancestors[i]->name, name))
            return schema->ancestors[i];
    return NULL;
}

bool schema_in_key(const struct schema *schema, size_t column)
{
    for (size_t i = 0; i < schema->key_count; i++)
        if (schema->key[i] == column)
            return true;
    return false;
}

size_t schema_find_column(const struct schema *schema, const char *name)
{
    size_t found = schema->column_count;
    for (size_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return i;
    for (size_t i = 0; found == schema->column_count && i < schema->column_count; i++)
        if (names_equal(schema->columns[i].name, name))
            found = i;
    return found;
}

size_t schema_count_namesakes(const struct schema *schema, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->column_count; i++)
        count += names_equal(schema->columns[i].name, name);
    return count;
}

bool schema_check_name(const struct schema *schema, const char *name, struct error *err)
{
    if (schema_count_namesakes(schema, name) < 2 ||
        strcmp(schema->columns[schema_find_column(schema, name)].name, name) == 0)
        return true;
    error_set(err, ERROR_TABLE, "\"%s\" could be any of several columns of %s.%s", name,
              schema->name.db, schema->name.table);
    return error_hint(err, "Their names differ only in letter case, so spell the name exactly.");
}

bool table_name_equal(struct table_name a, struct table_name b)
{
    return strcmp(a.table, b.table) == 0 && strcmp(a.db, b.db) == 0;
}

struct table_name table_name_copy(struct arena *arena, struct table_name name)
{
    return (struct table_name){arena_strdup(arena, name.db), arena_strdup(arena, name.table)};
}

void table_name_key(struct table_name name, struct buffer *out)
{
    out->size = 0;
    buffer_add(out, name.db, strlen(name.db) + 1);
    buffer_add_text(out, name.table);
}
