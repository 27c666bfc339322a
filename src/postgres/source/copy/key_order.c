/* A bound is the hexadecimal UTF-8 of each part's text, with commas between. */
#include "postgres/source/copy/key_order.h"

#include <stdlib.h>

/* Each column of each unique index on the key: its number, its type, and
 * the schema of its operators, which is NULL if a query that names it would not use the index. */
static const char INDEX_SQL[] =
    "SELECT i.indexrelid::int8, k.attnum, format_type(t.oid, -1),"
    " CASE WHEN c.opcdefault AND k.collid = a.attcollation AND k.options = 0"
    "  AND has_schema_privilege(t.typnamespace, 'USAGE')"
    "  AND has_schema_privilege(o.oprnamespace, 'USAGE')"
    "  THEN o.oprnamespace::regnamespace::text END"
    " FROM pg_index AS i, unnest(i.indkey::int2[], i.indclass::oid[], i.indcollation::oid[],"
    "  i.indoption::int2[]) WITH ORDINALITY AS k (attnum, class, collid, options, place)"
    " JOIN pg_opclass AS c ON c.oid = k.class"
    " JOIN pg_attribute AS a ON a.attrelid = $1::oid AND a.attnum = k.attnum"
    " JOIN ROWS FROM (unnest($2::text::int[]), unnest($3::text::oid[])) AS key (attnum, type)"
    "  ON key.attnum = k.attnum"
    " JOIN pg_type AS t ON t.oid = key.type"
    " LEFT JOIN pg_amop AS m ON (m.amopfamily, m.amoplefttype, m.amoprighttype, m.amopstrategy)"
    "  = (c.opcfamily, c.opcintype, c.opcintype, 5)"
    " LEFT JOIN pg_operator AS o ON o.oid = m.amopopr AND o.oprname = '>'"
    " WHERE i.indrelid = $1::oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL"
    " AND i.indexprs IS NULL AND (i.indkey::int2[])[0:i.indnkeyatts - 1] <@ $2::text::int2[]"
    " AND c.opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree')"
    " ORDER BY i.indisprimary DESC, i.indisreplident DESC, 1, k.place";

static void add_column(struct buffer *sql, const struct schema *schema, size_t place)
{
    buffer_add_text(sql, "t.");
    buffer_add_quoted(sql, schema->columns[schema->key[place]].name, '"');
}

static void send_index_query(struct pg *pg, const struct pgs_table *table)
{
    struct buffer attnums = {0};
    struct buffer types = {0};
    for (size_t i = 0; i < table->schema->key_count; i++) {
        const struct pgs_column *column = &table->columns[table->schema->key[i]];
        buffer_printf(&attnums, "%c%d", i ? ',' : '{', column->attnum);
        buffer_printf(&types, "%c%u", i ? ',' : '{', column->base_oid);
    }
    buffer_add_byte(&attnums, '}');
    buffer_add_byte(&types, '}');
    pg_send(pg, INDEX_SQL,
            PG_PARAMS(pg_int(table->oid), pg_text(buffer_text(&attnums)),
                      pg_text(buffer_text(&types))));
    buffer_free(&attnums);
    buffer_free(&types);
}

static struct pgs_key_part make_part(const struct pgs_table *table, int64_t attnum,
                                     const char *type, struct arena *arena)
{
    struct pgs_key_part part = {.type = arena_strdup(arena, type)};
    while (part.place + 1 < table->schema->key_count &&
           table->columns[table->schema->key[part.place]].attnum != attnum)
        part.place++;
    struct buffer column = {0};
    add_column(&column, table->schema, part.place);
    part.column = arena_printf(arena, "%s::%s", buffer_text(&column), type);
    buffer_free(&column);
    return part;
}

bool pgs_key_order_read(struct pg *pg, const struct pgs_table *table, struct arena *arena,
                        struct pgs_key_order *out, struct error *err)
{
    *out = (struct pgs_key_order){0};
    if (!table->schema->key_count)
        return true;
    send_index_query(pg, table);
    PGresult *rows = pg_fetch(pg, err);
    if (!rows)
        return false;
    out->parts = arena_new(arena, (size_t)PQntuples(rows) + 1, sizeof *out->parts);
    for (int i = 0; i < PQntuples(rows) && pg_get_int(rows, i, 0) == pg_get_int(rows, 0, 0); i++) {
        /* A comparison of rows has one name for all its operators. */
        const char *operators = pg_get_text(rows, i, 3);
        if (!operators || (i && strcmp(operators, out->operators) != 0))
            break;
        out->operators = arena_strdup(arena, operators);
        out->parts[out->part_count++] =
            make_part(table, pg_get_int(rows, i, 1), pg_get_text(rows, i, 2), arena);
    }
    PQclear(rows);
    return true;
}

void pgs_key_add_columns(struct buffer *sql, const struct pgs_key_order *order)
{
    for (size_t i = 0; i < order->part_count; i++)
        buffer_printf(sql, "%s%s", i ? ", " : "", order->parts[i].column);
}

/* concat() uses the type's output function, where a cast to text may not. */
void pgs_key_add_bound(struct buffer *sql, const struct pgs_key_order *order)
{
    for (size_t i = 0; i < order->part_count; i++)
        buffer_printf(sql, "%sencode(convert_to(concat(%s), 'UTF8'), 'hex')",
                      i ? " || ',' || " : "", order->parts[i].column);
}

static void add_value(struct buffer *sql, const char *text, const struct pgs_key_part *part)
{
    if (text)
        buffer_add_quoted(sql, text, '\'');
    buffer_printf(sql, "%s::%s", text ? "" : "NULL", part->type);
}

/* NULL unless it has a text for each part. */
static const char **parse_bound(const struct pgs_key_order *order, const char *bound,
                                struct arena *arena)
{
    const char **texts = arena_new(arena, order->part_count + 1, sizeof *texts);
    for (size_t i = 0; i < order->part_count; i++) {
        size_t size = strspn(bound, "0123456789abcdef") / 2;
        char *text = arena_new(arena, size + 1, 1);
        for (size_t at = 0; at < size; at++, bound += 2)
            text[at] = (char)strtoul((char[]){bound[0], bound[1], 0}, NULL, 16);
        texts[i] = text;
        if (*bound++ != (i + 1 == order->part_count ? '\0' : ','))
            return NULL;
    }
    return order->part_count ? texts : NULL;
}

/* Of the parts from `first` up to `end`. */
static void add_comparison(struct buffer *sql, const struct pgs_key_order *order, size_t first,
                           size_t end, const char *sign, const char **texts)
{
    for (size_t i = first; i < end; i++)
        buffer_printf(sql, "%s%s", i == first ? " AND (" : ", ", order->parts[i].column);
    buffer_printf(sql, ") OPERATOR(%s.%s) (", order->operators, sign);
    for (size_t i = first; i < end; i++) {
        add_value(sql, texts[i], &order->parts[i]);
        buffer_add_text(sql, i + 1 == end ? ")" : ", ");
    }
}

/* A comparison of rows ends an index scan only at its first column, so the leading parts that the
 * bounds share are compared apart. */
bool pgs_key_add_range(struct buffer *sql, const struct pgs_key_order *order,
                       struct key_range range, struct error *err)
{
    struct arena arena = {0};
    const char **lower = range.lower ? parse_bound(order, range.lower, &arena) : NULL;
    const char **upper = range.upper ? parse_bound(order, range.upper, &arena) : NULL;
    bool ok = !lower == !range.lower && !upper == !range.upper;
    size_t shared = 0;
    while (lower && upper && shared + 1 < order->part_count &&
           strcmp(lower[shared], upper[shared]) == 0)
        shared++;
    buffer_add_text(sql, " WHERE true");
    if (shared)
        add_comparison(sql, order, 0, shared, "=", lower);
    if (lower)
        add_comparison(sql, order, shared, order->part_count, ">", lower);
    if (upper)
        add_comparison(sql, order, shared, order->part_count, "<=", upper);
    arena_free(&arena);
    return ok ||
           error_set(err, ERROR_STALE, "the table's key has changed since it was cut into ranges");
}

void pgs_key_add_lookup(struct buffer *sql, const struct schema *schema,
                        const struct pgs_key_order *order, const struct key_page *keys)
{
    buffer_add_text(sql, " WHERE EXISTS (SELECT FROM (VALUES");
    for (size_t key = 0; key < keys->count; key++) {
        const char **texts = keys->parts + key * schema->key_count;
        for (size_t i = 0; i < order->part_count; i++) {
            buffer_add_text(sql, i ? ", " : key ? "), (" : " (");
            add_value(sql, texts[order->parts[i].place], &order->parts[i]);
        }
    }
    buffer_add_text(sql, ")) AS k WHERE true");
    for (size_t i = 0; i < order->part_count; i++)
        buffer_printf(sql, " AND %s OPERATOR(%s.=) k.column%zu", order->parts[i].column,
                      order->operators, i + 1);
    buffer_add_byte(sql, ')');
}

/* A sink spells only text just as the source does, so the other parts narrow nothing. */
void pgs_key_add_search(struct buffer *sql, const struct schema *schema,
                        const struct key_page *keys)
{
    buffer_add_text(sql, " WHERE true");
    for (size_t i = 0; i < schema->key_count; i++) {
        if (schema->columns[schema->key[i]].type != TYPE_TEXT)
            continue;
        buffer_add_text(sql, " AND convert_to(concat(");
        add_column(sql, schema, i);
        buffer_add_text(sql, "), 'UTF8') IN (");
        for (size_t key = 0; key < keys->count; key++) {
            const char *text = keys->parts[key * schema->key_count + i];
            buffer_add_text(sql, key ? ", '\\x" : "'\\x");
            buffer_add_hex(sql, text, text ? strlen(text) : 0);
            buffer_add_byte(sql, '\'');
        }
        buffer_add_byte(sql, ')');
    }
}
