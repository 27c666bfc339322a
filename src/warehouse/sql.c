/* In every statement `t` is the table and `s` is where its rows come from. */
#include "warehouse/sql.h"

#include "warehouse/types.h"

static const char *finish(struct arena *arena, struct buffer *sql)
{
    const char *text = arena_copy(arena, sql->bytes, sql->size);
    buffer_free(sql);
    return text;
}

static void add_columns(struct buffer *sql, const struct layout *layout, const char *prefix)
{
    for (size_t i = 0; i < layout->column_count; i++)
        buffer_printf(sql, "%s%s%s", i ? ", " : "", prefix, layout->columns[i].quoted);
}

static void add_key(struct buffer *sql, const struct layout *layout)
{
    for (size_t i = 0; i < layout->schema->key_count; i++)
        buffer_printf(sql, "%s%s", i ? ", " : "", layout->columns[layout->schema->key[i]].quoted);
}

static void add_key_match(struct buffer *sql, const struct layout *layout)
{
    for (size_t i = 0; i < layout->schema->key_count; i++) {
        const char *name = layout->columns[layout->schema->key[i]].quoted;
        buffer_printf(sql, "%st.%s = s.%s", i ? " AND " : "", name, name);
    }
}

static void add_update(struct buffer *sql, const struct layout *layout)
{
    buffer_add_text(sql, " THEN UPDATE SET ");
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct layout_column *column = &layout->columns[i];
        /* Equal keys are the same bits, except for 0 and -0. */
        enum type type = column->source->type;
        if (!column->in_key || type == TYPE_FLOAT || type == TYPE_DOUBLE)
            buffer_printf(sql, "%s = s.%s, ", column->quoted, column->quoted);
    }
    buffer_add_text(sql, "_cdc_op = s._cdc_op, _cdc_version = s._cdc_version");
}

static void add_insert(struct buffer *sql, const struct layout *layout)
{
    buffer_add_text(sql, " THEN INSERT (");
    add_columns(sql, layout, "");
    buffer_add_text(sql, ", _cdc_op, _cdc_version) VALUES (");
    add_columns(sql, layout, "s.");
    buffer_add_text(sql, ", s._cdc_op, s._cdc_version)");
}

/* The free tenth of each page lets updates stay in it, and so skip the indexes. Autovacuum is off
 * until publication, whose lock it would hold up. */
const char *sql_create(struct arena *arena, const struct layout *layout, const char *relation)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "CREATE TABLE %s (", relation);
    for (size_t i = 0; i < layout->column_count; i++)
        buffer_printf(&sql, "%s %s, ", layout->columns[i].quoted, layout->columns[i].type);
    buffer_add_text(&sql, "_cdc_op text, _cdc_version bigint)"
                          " WITH (fillfactor = 90, autovacuum_enabled = false)");
    return finish(arena, &sql);
}

const char *sql_add_key(struct arena *arena, const struct layout *layout, const char *relation,
                        const char *key_name)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "ALTER TABLE %s ADD CONSTRAINT %s PRIMARY KEY (", relation, key_name);
    add_key(&sql, layout);
    buffer_add_byte(&sql, ')');
    return finish(arena, &sql);
}

/* In a select list, unnest streams its rows; in FROM it would store them first. */
const char *sql_merge(struct arena *arena, const struct layout *layout, const char *relation)
{
    struct buffer sql = {0};
    size_t count = layout->column_count;
    buffer_printf(&sql, "MERGE INTO %s AS t USING (SELECT ", relation);
    for (size_t i = 0; i < count; i++) {
        const struct layout_column *column = &layout->columns[i];
        enum type type = column->source->type;
        buffer_printf(&sql, "unnest($%zu::%s[])", i + 1, types_element_name(type));
        if (type == TYPE_BIT || type == TYPE_VECTOR)
            buffer_printf(&sql, "::%s", column->type);
        buffer_printf(&sql, " AS %s, ", column->quoted);
    }
    buffer_printf(&sql,
                  "unnest($%zu::text[]) AS _cdc_op, unnest($%zu::int8[]) AS _cdc_version) AS s ON ",
                  count + 1, count + 2);
    add_key_match(&sql, layout);
    /* A row that a user wrote has no version, and gives way. */
    buffer_add_text(&sql, " WHEN MATCHED AND s._cdc_version <= t._cdc_version THEN DO NOTHING"
                          " WHEN MATCHED AND s._cdc_op = 'd' THEN DELETE WHEN MATCHED");
    add_update(&sql, layout);
    buffer_add_text(&sql, " WHEN NOT MATCHED AND s._cdc_op <> 'd'");
    add_insert(&sql, layout);
    return finish(arena, &sql);
}

const char *sql_delete_missing(struct arena *arena, const struct layout *layout,
                               const char *relation, const char *shadow)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "DELETE FROM %s AS t WHERE NOT EXISTS (SELECT FROM %s AS s WHERE ",
                  relation, shadow);
    add_key_match(&sql, layout);
    buffer_add_byte(&sql, ')');
    return finish(arena, &sql);
}

const char *sql_delete_duplicates(struct arena *arena, const struct layout *layout,
                                  const char *relation)
{
    struct buffer sql = {0};
    buffer_printf(&sql,
                  "DELETE FROM %s WHERE ctid IN (SELECT ctid FROM"
                  " (SELECT ctid, row_number() OVER (PARTITION BY ",
                  relation);
    add_key(&sql, layout);
    buffer_printf(&sql, ") AS n FROM %s) AS ranked WHERE n > 1)", relation);
    return finish(arena, &sql);
}

const char *sql_merge_copy(struct arena *arena, const struct layout *layout, const char *relation,
                           const char *shadow, bool every_row)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "MERGE INTO %s AS t USING %s AS s ON ", relation, shadow);
    add_key_match(&sql, layout);
    buffer_add_text(&sql, " WHEN MATCHED");
    if (!every_row) {
        /* Compares bits, where = would take 1.0 for 1.00 in JSON, and -0 for 0. A version above
         * the copy's would shield the row from the changes that follow it. */
        buffer_add_text(&sql, " AND ((t._cdc_version <= s._cdc_version) IS NOT TRUE"
                              " OR record_image_ne(ROW(");
        add_columns(&sql, layout, "t.");
        buffer_add_text(&sql, "), ROW(");
        add_columns(&sql, layout, "s.");
        buffer_add_text(&sql, ")))");
    }
    add_update(&sql, layout);
    buffer_add_text(&sql, " WHEN NOT MATCHED");
    add_insert(&sql, layout);
    return finish(arena, &sql);
}
