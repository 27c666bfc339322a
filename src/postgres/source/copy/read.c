/* Splitting a table into ranges, and reading them. */
#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/cell.h"
#include "postgres/source/copy/copier.h"
#include "postgres/source/copy/copy.h"
#include "postgres/source/copy/scan.h"
#include "postgres/source/copy/writers.h"

enum {
    MAX_RANGE_ROWS = 1000000,
};

/* The slot's snapshot serves for as long as it lasts. */
static bool open_view(struct source_conn *conn, const struct pgs_position *start, struct error *err)
{
    struct pgs_copier *copier = conn->copier;
    const struct pgs_table *table = copier->scan->table;
    const struct pgs_position *exported = &copier->snapshot.position;
    bool opened = false;
    if (pgs_copier_borrow(copier) && exported->system == start->system &&
        exported->lsn == start->lsn &&
        !pgs_view_open_past(conn, table, copier->snapshot.name, &opened, err))
        return false;
    copier->seen = *start;
    if (opened)
        return true;
    pgs_copier_give_back(copier);
    return pgs_view_open(conn, table, &copier->seen, err);
}

/* Opens a view of a copy that any connection, of any run, has begun. */
static bool join(struct source_conn *conn, const struct copy *copy, struct error *err)
{
    struct pgs_copier *copier = pgs_copier_of(conn);
    struct pgs_position start;
    if (!pgs_require_primary(conn, err) || !pgs_position_parse(copy->start, &start, err))
        return false;
    if (conn->system != start.system || conn->timeline < start.timeline)
        return error_set(err, ERROR_RETRY, "this is not the server on which the copy began");
    if (copier->scan && copier->scan->table->schema == copy->schema)
        return open_view(conn, &start, err);
    struct pgs_table *table = pgs_table_from_schema(copy->schema, err);
    if (!table)
        return false;
    pgs_copier_keep(copier, pgs_scan_new(table));
    return open_view(conn, &start, err) && pgs_scan_survey(copier->scan, conn, err);
}

static bool leave(struct source_conn *conn, bool ok, struct error *err)
{
    conn->copier->in_view = false;
    pgs_copier_give_back(conn->copier);
    return pgs_view_close(conn, ok, err);
}

bool pgs_copy_split(struct source_conn *conn, const struct copy *copy, const char *lower,
                    uint64_t max_bytes, char **upper, struct error *err)
{
    *upper = NULL;
    bool ok = join(conn, copy, err);
    if (ok) {
        struct pgs_scan *scan = conn->copier->scan;
        uint64_t rows = max_bytes / scan->row_bytes;
        ok = pgs_scan_split(scan, conn, lower, rows < MAX_RANGE_ROWS ? rows : MAX_RANGE_ROWS, upper,
                            err);
    }
    if (leave(conn, ok, err))
        return true;
    mem_replace(upper, NULL);
    return false;
}

struct decoding {
    const struct schema *schema;
    struct arena arena; /* for one row */
    struct value *values;
    row_consumer *consume;
    void *context;
};

static bool decode_row(void *context, const struct span *texts, struct error *err)
{
    struct decoding *decoding = context;
    const struct schema *schema = decoding->schema;
    arena_reset(&decoding->arena);
    for (size_t i = 0; i < schema->column_count; i++) {
        struct value *value = &decoding->values[i];
        if (!texts[i].bytes)
            *value = (struct value){.kind = VALUE_NULL};
        else if (!pgs_cell_decode(&schema->columns[i], texts[i], &decoding->arena, value, err))
            return false;
    }
    return decoding->consume(decoding->context, decoding->values, err);
}

/* A partition can be attached while a view is open, and then shows rows that the table did not
 * have. Whatever gets into a new one is the log's to tell. */
static bool read_rows(struct source_conn *conn, struct key_range range, row_consumer *consume,
                      void *context, struct error *err)
{
    struct pgs_scan *scan = conn->copier->scan;
    const struct schema *schema = scan->table->schema;
    struct buffer *query = pgs_scan_select(scan);
    if (!pgs_key_add_range(query, &scan->order, range, err))
        return false;
    if (scan->table->partitioned) {
        buffer_add_text(query, " AND t.tableoid = ANY ('");
        pgs_add_leaf_oids(query, scan->table);
        buffer_add_text(query, "')");
    }
    struct decoding decoding = {
        .schema = schema,
        .values = mem_new(schema->column_count + 1, sizeof(struct value)),
        .consume = consume,
        .context = context,
    };
    bool ok = pgs_scan_read(scan, conn, range.lower || range.upper, decode_row, &decoding, err);
    arena_free(&decoding.arena);
    free(decoding.values);
    return ok;
}

bool pgs_copy_read(struct source_conn *conn, const struct copy *copy, struct key_range range,
                   row_consumer *consume, void *context, struct error *err)
{
    const struct pgs_copier *copier = pgs_copier_of(conn);
    if (copy->one_view && (!copier->in_view || copier->scan->table->schema != copy->schema))
        return error_set(err, ERROR_STALE, "the view in which the copy began is gone");
    bool ok =
        (copy->one_view || join(conn, copy, err)) && read_rows(conn, range, consume, context, err);
    return leave(conn, ok, err) && pgs_writers_await_flush(conn, copier->seen.lsn, err);
}
