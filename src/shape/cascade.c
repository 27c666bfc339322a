#include "shape/cascade.h"

#define HIDDEN_KEY "a cascade came through a foreign key whose columns rules exclude or change"

static struct cascade_table *find(struct cascade_table *tables, size_t count, uint64_t epoch)
{
    size_t at = 0;
    while (at + 1 < count && tables[at].epoch != epoch)
        at++;
    return &tables[at];
}

static bool touches_filter(const struct shape *shape, const struct foreign_key *key)
{
    for (size_t i = 0; i < key->column_count; i++)
        if (shape->binding.columns[key->columns[i]].filtered)
            return true;
    return false;
}

static bool is_all_withheld(const struct shape *shape, const struct foreign_key *key)
{
    for (size_t i = 0; i < key->column_count; i++)
        if (!shape->binding.columns[key->columns[i]].withheld)
            return false;
    return true;
}

static void lose(struct cascade_table *table, const char *reason)
{
    if (!table->lost)
        table->lost = reason;
}

/* Performs a key's action for a parent's row that is deleted, or else changed. */
static void cross(struct cascade_table *child, size_t index, bool deletes)
{
    const struct foreign_key *key = &child->shape->raw->foreign_keys[index];
    bool removes = deletes && key->on_delete == KEY_ACTION_CASCADE;
    child->deleted |= removes;
    child->set |= !removes;
    if (child->shape->foreign_keys[index] == SHAPE_NOWHERE)
        lose(child, HIDDEN_KEY);
    if (!removes && touches_filter(child->shape, key))
        lose(child, "a cascade set a column that its row filter reads");
}

/* Whether the sink finds the parent's values as it does the child's. */
static bool joins(const struct shape *parent, const struct shape *child,
                  const struct foreign_key *key)
{
    for (size_t i = 0; i < key->column_count; i++) {
        size_t at = schema_find_column(parent->shown, key->parent_columns[i]);
        size_t place = child->places[key->columns[i]];
        if (at == parent->shown->column_count || place == SHAPE_NOWHERE)
            return false;
        const struct column *theirs = &parent->shown->columns[at];
        const char *own = child->shown->columns[place].treatment;
        if (theirs->type == TYPE_BOOLEAN ||
            strcmp(own ? own : "", theirs->treatment ? theirs->treatment : "") != 0)
            return false;
    }
    return true;
}

static void spread(const struct cascade_table *parent, struct cascade_table *child)
{
    if (!parent->shape || parent->lost) {
        lose(child, "a cascade came through a table that is being copied");
        return;
    }
    for (size_t i = 0; child->shape && i < child->shape->raw->foreign_key_count; i++) {
        const struct foreign_key *key = &child->shape->raw->foreign_keys[i];
        bool deletes = parent->deleted && key->on_delete != KEY_ACTION_NONE;
        bool updates = parent->set && key->on_update != KEY_ACTION_NONE && parent != child;
        if ((!deletes && !updates) || !table_name_equal(key->parent, parent->shape->raw->name))
            continue;
        if (deletes)
            cross(child, i, true);
        if (updates)
            cross(child, i, false);
        if (parent->shape->binding.filter_count)
            lose(child, "a cascade came through a table whose rows rules filter");
        if (!joins(parent->shape, child->shape, key))
            lose(child, HIDDEN_KEY);
    }
}

static size_t count_marks(const struct cascade_table *tables, size_t count)
{
    size_t marks = 0;
    for (size_t i = 0; i < count; i++)
        marks += (size_t)tables[i].deleted + tables[i].set + (tables[i].lost != NULL);
    return marks;
}

static const struct value *shape_values(struct shape *shape, const struct foreign_key *key,
                                        const struct value *raw, struct arena *arena)
{
    struct value *values = raw ? arena_new(arena, key->column_count, sizeof *values) : NULL;
    for (size_t i = 0; raw && i < key->column_count; i++)
        values[i] = shape_cell(shape, key->columns[i], raw[i], arena);
    return values;
}

bool cascade_shape(const struct record *record, struct cascade_table *tables, size_t count,
                   struct arena *arena, struct record *out)
{
    struct shape *shape = tables[0].shape;
    const struct foreign_key *key = shape ? &shape->raw->foreign_keys[record->foreign_key] : NULL;
    if (shape) {
        cross(&tables[0], record->foreign_key, record->kind == RECORD_CASCADE_DELETE);
        /* It only sets columns that the sink does not have. */
        if (!tables[0].deleted && !record->reach_count && is_all_withheld(shape, key) &&
            !touches_filter(shape, key)) {
            tables[0].lost = NULL;
            return false;
        }
    }
    for (size_t marks = SIZE_MAX; marks != count_marks(tables, count);) {
        marks = count_marks(tables, count);
        for (size_t i = 0; i < record->reach_count; i++)
            spread(find(tables, count, record->reach[i].via),
                   find(tables, count, record->reach[i].epoch));
    }
    if (!shape || tables[0].lost)
        return false;
    *out = *record;
    out->foreign_key = shape->foreign_keys[record->foreign_key];
    out->before = shape_values(shape, key, record->before, arena);
    out->after = shape_values(shape, key, record->after, arena);
    return true;
}
