#include "warehouse/clause.h"

#include "warehouse/mode.h"
#include "warehouse/types.h"

void clause_columns(struct buffer *sql, const struct layout *layout, const char *prefix)
{
    for (size_t i = 0; i < layout->column_count; i++)
        buffer_printf(sql, "%s%s%s", i ? ", " : "", prefix, layout->columns[i].quoted);
}

void clause_key(struct buffer *sql, const struct layout *layout, const char *prefix)
{
    for (size_t i = 0; i < layout->schema->key_count; i++)
        buffer_printf(sql, "%s%s%s", i ? ", " : "", prefix,
                      layout->columns[layout->schema->key[i]].quoted);
}

/* An expression, and not a column, so that it stays right whatever statement changes a row. */
void clause_hash(struct buffer *sql, const struct layout *layout, const char *prefix)
{
    buffer_add_text(sql, "hash_record_extended(ROW(");
    for (size_t i = 0; i < layout->indexed_count; i++) {
        const struct layout_column *column = &layout->columns[layout->indexed[i]];
        buffer_add_text(sql, i ? ", " : "");
        types_add_hashable(sql, column->source, prefix, column->quoted);
    }
    buffer_add_text(sql, "), 0)");
}

void clause_match(struct buffer *sql, const struct layout *layout)
{
    if (layout->lookup != LOOKUP_PRIMARY_KEY) {
        clause_hash(sql, layout, "t.");
        buffer_add_text(sql, " = ");
        clause_hash(sql, layout, "s.");
        buffer_add_text(sql, " AND ");
    }
    /* Not every native type has an equality. */
    if (layout->lookup == LOOKUP_MULTISET)
        clause_compare(sql, layout, layout->has_native ? "record_image_eq" : "record_eq");
    for (size_t i = 0; i < layout->schema->key_count; i++) {
        const struct layout_column *column = &layout->columns[layout->schema->key[i]];
        buffer_add_text(sql, i ? " AND " : "");
        buffer_printf(sql,
                      types_has_twins(column->source) ? "record_image_eq(ROW(t.%s), ROW(s.%s))"
                                                      : "t.%s = s.%s",
                      column->quoted, column->quoted);
    }
}

void clause_match_live(struct buffer *sql, const struct layout *layout)
{
    clause_match(sql, layout);
    buffer_add_text(sql, mode_and_live(layout));
}

void clause_compare(struct buffer *sql, const struct layout *layout, const char *function)
{
    buffer_printf(sql, "%s(ROW(", function);
    clause_columns(sql, layout, "t.");
    buffer_add_text(sql, "), ROW(");
    clause_columns(sql, layout, "s.");
    buffer_add_text(sql, "))");
}

/* Compares bits, where = would take 1.0 for 1.00 in JSON, and -0 for 0. A version above the copy's
 * would shield the row from the changes that follow it. */
void clause_outdated(struct buffer *sql, const struct layout *layout)
{
    buffer_add_text(sql, "((t._cdc_version <= s._cdc_version) IS NOT TRUE OR ");
    clause_compare(sql, layout, "record_image_ne");
    buffer_add_byte(sql, ')');
}

void clause_unnest(struct buffer *sql, const struct layout_column *column, size_t number)
{
    enum type type = column->source->type;
    buffer_printf(sql, "unnest($%zu::%s[])", number, types_element_name(type));
    if (type == TYPE_BIT || type == TYPE_VECTOR || type == TYPE_NATIVE)
        buffer_printf(sql, "::%s", column->type);
}

/* In a select list, unnest streams its rows; in FROM it would store them first. */
void clause_changes(struct buffer *sql, const struct layout *layout)
{
    size_t count = layout->column_count;
    for (size_t i = 0; i < count; i++) {
        clause_unnest(sql, &layout->columns[i], i + 1);
        buffer_printf(sql, " AS %s, ", layout->columns[i].quoted);
    }
    buffer_printf(sql, "unnest($%zu::text[]) AS _cdc_op, unnest($%zu::int8[]) AS _cdc_version",
                  count + 1, count + 2);
    if (mode_has_commit_time(layout))
        buffer_printf(sql, ", " MODE_TIME("unnest($%zu::int8[])") " AS _cdc_committed_at",
                      count + 3);
}

size_t clause_common_parameters(const struct layout *layout)
{
    return layout->column_count + 2 + mode_has_commit_time(layout);
}

void clause_kept_changes(struct buffer *sql, const struct layout *layout)
{
    size_t last = clause_common_parameters(layout);
    buffer_add_text(sql, "SELECT ");
    clause_changes(sql, layout);
    buffer_printf(sql, ", unnest($%zu::bytea[]) AS _cdc_absent", last + 1);
    if (mode_of(layout) == MODE_HISTORY)
        buffer_printf(sql,
                      ", unnest($%zu::int8[]) AS _cdc_transaction,"
                      " unnest($%zu::int8[]) AS _cdc_until, unnest($%zu::int8[]) AS _cdc_follows",
                      last + 2, last + 3, last + 4);
}

void clause_insert(struct buffer *sql, struct arena *arena, const struct layout *layout,
                   const char *relation)
{
    buffer_printf(sql, "INSERT INTO %s (", relation);
    clause_columns(sql, layout, "");
    buffer_printf(sql, ", %s) SELECT ", mode_names(arena, layout, ""));
    clause_columns(sql, layout, "s.");
}

const char *clause_finish(struct arena *arena, struct buffer *sql)
{
    const char *text = arena_copy(arena, sql->bytes, sql->size);
    buffer_free(sql);
    return text;
}
