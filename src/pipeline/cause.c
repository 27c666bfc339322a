#include "pipeline/cause.h"

struct part {
    const char *column;
    struct value value;
};

struct cause {
    struct table_name table;
    struct part *parts;
    size_t count;
};

const struct cause *cause_new(struct arena *arena, const struct schema *child,
                              const struct record *cascade)
{
    if (cascade->kind != RECORD_CASCADE_DELETE)
        return NULL;
    const struct foreign_key *key = &child->foreign_keys[cascade->foreign_key];
    struct cause *cause = arena_new(arena, 1, sizeof *cause);
    cause->table = table_name_copy(arena, key->parent);
    cause->parts = arena_new(arena, key->column_count, sizeof *cause->parts);
    cause->count = key->column_count;
    for (size_t i = 0; i < cause->count; i++) {
        struct value value = cascade->before[i];
        if (value.kind == VALUE_BYTES)
            value.bytes = arena_copy(arena, value.bytes, value.size);
        cause->parts[i] = (struct part){arena_strdup(arena, key->parent_columns[i]), value};
    }
    return cause;
}

static bool has_value(const struct cause *cause, const char *column, const struct value *value)
{
    for (size_t i = 0; i < cause->count; i++)
        if (strcmp(cause->parts[i].column, column) == 0)
            return value_equal(&cause->parts[i].value, value);
    return false;
}

bool cause_is_row(const struct cause *cause, const struct schema *schema, const struct value *row)
{
    bool same = cause && schema->key_count && table_name_equal(cause->table, schema->name);
    for (size_t i = 0; same && i < schema->key_count; i++)
        same = has_value(cause, schema->columns[schema->key[i]].name, &row[schema->key[i]]);
    return same;
}
