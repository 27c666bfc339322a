/* The expressions that compare a table's rows. */
#include <stdlib.h>

#include "base/mem.h"
#include "warehouse/types.h"
#include "warehouse/verify_private.h"

static const char *finish(struct sink_audit *audit, struct buffer *sql)
{
    return arena_take_text(&audit->arena, sql);
}

static const char *name_in(struct sink_audit *audit, char side, size_t column)
{
    return side == 's' ? arena_printf(&audit->arena, "s.c%zu", column)
                       : arena_printf(&audit->arena, "t.%s", audit->layout->columns[column].quoted);
}

static const char *digest_of(struct sink_audit *audit, const char *columns)
{
    return arena_printf(&audit->arena, "sha256(record_send(ROW(%s)))", columns);
}

/* An id makes one key of 0 and -0, and of 1.0 and 1.00. */
static void add_key_part(struct buffer *id, struct buffer *key, const struct column *column,
                         const char *name)
{
    bool real = column->type == TYPE_FLOAT || column->type == TYPE_DOUBLE;
    if (real)
        buffer_printf(id, "%s + 0::float8", name);
    else if (types_folds(column))
        buffer_printf(id, "trim_scale(%s)", name);
    else
        buffer_add_text(id, name);
    types_add_encoded(key, column, name);
    if (real || column->type == TYPE_TIMESTAMP)
        buffer_add_text(key, real ? "::float8" : "::timestamp");
    buffer_add_text(key, "::text");
}

static void add_equality(struct buffer *sql, const struct column *column, const char *a,
                         const char *b)
{
    buffer_printf(sql, "%s%s = %s", sql->size ? " AND " : "", a, b);
    if (types_has_twins(column))
        buffer_printf(sql, " AND record_image_eq(ROW(%s), ROW(%s))", a, b);
}

static struct audit_side build_side(struct sink_audit *audit, char side)
{
    const struct schema *schema = audit->layout->schema;
    struct buffer columns = {0};
    struct buffer id = {0};
    struct buffer key = {0};
    for (size_t i = 0; i < schema->column_count; i++)
        buffer_printf(&columns, "%s%s", i ? ", " : "", name_in(audit, side, i));
    buffer_add_text(&key, "ARRAY[");
    for (size_t i = 0; i < schema->key_count; i++) {
        const char *name = name_in(audit, side, schema->key[i]);
        buffer_add_text(&id, i ? ", " : "");
        buffer_add_text(&key, i ? ", " : "");
        add_key_part(&id, &key, &schema->columns[schema->key[i]], name);
    }
    buffer_add_text(&key, "]::text[]");
    struct audit_side built = {.columns = finish(audit, &columns), .key = finish(audit, &key)};
    const char *key_columns = finish(audit, &id);
    built.digest = digest_of(audit, built.columns);
    built.id = audit->keyed ? digest_of(audit, key_columns) : built.digest;
    return built;
}

static void build_key_conditions(struct sink_audit *audit)
{
    const struct schema *schema = audit->layout->schema;
    struct buffer is_s = {0};
    struct buffer is_u = {0};
    struct buffer order = {0};
    for (size_t i = 0; i < schema->key_count; i++) {
        size_t column = schema->key[i];
        const char *name = name_in(audit, 't', column);
        const char *part = arena_printf(&audit->arena, "u.key[%zu]::%s", i + 1,
                                        audit->layout->columns[column].type);
        add_equality(&is_s, &schema->columns[column], name, name_in(audit, 's', column));
        add_equality(&is_u, &schema->columns[column], name, part);
        buffer_printf(&order, "%s, ", part);
    }
    buffer_add_text(&order, "u.number");
    audit->t_is_s = finish(audit, &is_s);
    audit->t_is_u = finish(audit, &is_u);
    audit->u_order = finish(audit, &order);
}

/* By bits, where = would take -0 for 0. The spelling of a number in JSON does not count,
 * unless the source keeps it. */
static const char *build_unequal(struct sink_audit *audit)
{
    const struct schema *schema = audit->layout->schema;
    struct buffer sql = {0};
    buffer_add_text(&sql, "array_remove(ARRAY[");
    for (size_t i = 0; i < schema->column_count; i++) {
        const char *name = name_in(audit, 't', i);
        buffer_add_text(&sql, i ? ", CASE WHEN " : "CASE WHEN ");
        if (schema->columns[i].type == TYPE_JSON && !schema->columns[i].verbatim)
            buffer_printf(&sql, "%s IS DISTINCT FROM s.c%zu", name, i);
        else
            buffer_printf(&sql, "record_image_ne(ROW(%s), ROW(s.c%zu))", name, i);
        buffer_printf(&sql, " THEN %zu END", i);
    }
    buffer_add_text(&sql, "], NULL)");
    return finish(audit, &sql);
}

void audit_build_sql(struct sink_audit *audit)
{
    audit->t = build_side(audit, 't');
    audit->s = build_side(audit, 's');
    build_key_conditions(audit);
    audit->unequal = audit->keyed ? build_unequal(audit) : "'{}'::int[]";
}

const char *audit_sql_present(struct sink_audit *audit, const char *condition, bool noted)
{
    struct arena *arena = &audit->conn->scratch;
    const char *join = audit->t_is_u;
    if (!audit->keyed)
        join = arena_printf(arena, "%s%s = u.id", noted ? "t.ctid = place AND " : "", audit->t.id);
    return arena_printf(arena,
                        "SELECT u.number, count(t.ctid) AS copies, max(t._cdc_version) AS version,"
                        " max(CASE WHEN t.ctid IS NOT NULL THEN encode(%s, 'hex') END) AS digest,"
                        " array_remove(array_agg(t.ctid), NULL) AS places, max(%s) AS unequal"
                        " FROM pg_temp.suspects AS u %s LEFT JOIN pg_temp.fresh AS s ON s.id = u.id"
                        " LEFT JOIN %s AS t ON %s%s WHERE %s GROUP BY u.number",
                        audit->keyed ? audit->t.digest : "u.id", audit->unequal,
                        noted && !audit->keyed ? "LEFT JOIN unnest(u.places) AS place ON true" : "",
                        audit->relation, join, mode_and_live(audit->published), condition);
}

void audit_send(struct sink_audit *audit, struct pg_params params, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = mem_vprintf(format, arguments);
    va_end(arguments);
    pg_send_for(audit->conn->pg, audit->table_id, sql, params);
    free(sql);
}
