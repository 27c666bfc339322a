#include "postgres/source/copy/scan.h"

#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/copy/line.h"

enum {
    GUESSED_ROW_BYTES = 200,
    MIN_ROW_BYTES = 24,
};

/* The rows that statistics know of, the leaves' bytes, and those with TOAST's. */
static const char SIZE_SQL[] =
    "SELECT sum(greatest(reltuples::int8, pg_stat_get_live_tuples(oid)))::int8,"
    " sum(pg_relation_size(oid))::int8, sum(pg_table_size(oid))::int8"
    " FROM pg_class WHERE oid = ANY ($1::text::oid[])";

struct pgs_scan *pgs_scan_new(struct pgs_table *table)
{
    struct pgs_scan *scan = mem_new(1, sizeof *scan);
    scan->table = table;
    return scan;
}

void pgs_scan_free(struct pgs_scan *scan)
{
    if (!scan)
        return;
    pgs_table_free(scan->table);
    buffer_free(&scan->query);
    arena_free(&scan->arena);
    free(scan);
}

bool pgs_scan_survey(struct pgs_scan *scan, struct source_conn *conn, struct error *err)
{
    struct buffer leaves = {0};
    pgs_add_leaf_oids(&leaves, scan->table);
    PGresult *rows = pgs_view_fetch(conn, SIZE_SQL, PG_PARAMS(pg_text(buffer_text(&leaves))), err);
    buffer_free(&leaves);
    if (!rows)
        return false;
    scan->rows = (uint64_t)pg_get_int(rows, 0, 0);
    if (!scan->rows)
        scan->rows = (uint64_t)pg_get_int(rows, 0, 1) / GUESSED_ROW_BYTES;
    scan->row_bytes = (uint64_t)pg_get_int(rows, 0, 2) / (scan->rows + 1);
    if (scan->row_bytes < MIN_ROW_BYTES)
        scan->row_bytes = MIN_ROW_BYTES;
    PQclear(rows);
    return pgs_key_order_read(conn->pg, scan->table, &scan->arena, &scan->order, err);
}

/* The children of a table that is not partitioned are tables of their own. */
static void add_from(struct pgs_scan *scan)
{
    buffer_add_text(&scan->query, scan->table->partitioned ? " FROM " : " FROM ONLY ");
    pgs_add_table_name(&scan->query, scan->table->schema->name);
    buffer_add_text(&scan->query, " AS t");
}

static bool keep_bound(void *context, uint8_t *line, size_t size, struct error *err)
{
    char **upper = context;
    struct span bound;
    if (*upper || !pgs_copy_line_split(line, size, &bound, 1) || !bound.bytes)
        return error_set(err, ERROR_DATA, "the source gave no usable bound for a range");
    *upper = mem_printf("%.*s", (int)bound.size, (const char *)bound.bytes);
    return true;
}

bool pgs_scan_split(struct pgs_scan *scan, struct source_conn *conn, const char *lower,
                    uint64_t rows, char **upper, struct error *err)
{
    struct buffer *query = &scan->query;
    *upper = NULL;
    if (!scan->order.part_count)
        return true;
    query->size = 0;
    buffer_add_text(query, "SELECT ");
    pgs_key_add_bound(query, &scan->order);
    buffer_add_text(query, " FROM (SELECT ");
    pgs_key_add_columns(query, &scan->order);
    add_from(scan);
    if (!pgs_key_add_range(query, &scan->order, (struct key_range){lower, NULL}, err))
        return false;
    buffer_add_text(query, " ORDER BY ");
    pgs_key_add_columns(query, &scan->order);
    buffer_printf(query, " OFFSET %ju LIMIT 1) AS t", (uintmax_t)(rows ? rows - 1 : 0));
    if (pgs_view_read(conn, buffer_text(query), true, keep_bound, (void *)upper, err))
        return true;
    mem_replace(upper, NULL);
    return false;
}

struct buffer *pgs_scan_select(struct pgs_scan *scan)
{
    const struct schema *schema = scan->table->schema;
    scan->query.size = 0;
    buffer_add_text(&scan->query, "SELECT");
    for (size_t i = 0; i < schema->column_count; i++) {
        buffer_add_text(&scan->query, i ? ", t." : " t.");
        buffer_add_quoted(&scan->query, schema->columns[i].name, '"');
    }
    add_from(scan);
    return &scan->query;
}

struct reading {
    struct span *texts;
    size_t count;
    text_consumer *consume;
    void *context;
};

static bool pass_line(void *context, uint8_t *line, size_t size, struct error *err)
{
    const struct reading *reading = context;
    if (!pgs_copy_line_split(line, size, reading->texts, reading->count))
        return error_set(err, ERROR_DATA, "the source sent a row that is not in COPY's format");
    return reading->consume(reading->context, reading->texts, err);
}

bool pgs_scan_read(struct pgs_scan *scan, struct source_conn *conn, bool by_index,
                   text_consumer *consume, void *context, struct error *err)
{
    size_t count = scan->table->schema->column_count;
    struct reading reading = {mem_new(count + 1, sizeof(struct span)), count, consume, context};
    bool ok = pgs_view_read(conn, buffer_text(&scan->query), by_index, pass_line, &reading, err);
    free(reading.texts);
    return ok;
}
