/* Splitting a table into ranges, and reading them. */
#include "mysql/client_rows.h"
#include "mysql/copier.h"
#include "mysql/copy.h"
#include "mysql/flush_gate.h"
#include "mysql/refusal.h"

enum {
    MAX_RANGE_ROWS = 1000000, /* the server is silent while it counts them */
    ROW_OVERHEAD_BYTES = 20,
    CELL_BYTES = 8,
    GUESSED_CELL_BYTES = 1024,
    CODE_NO_SUCH_COLUMN = 1054,
    CODE_NO_SUCH_INDEX = 1176,
    CODE_DEFINITION_CHANGED = 1412,
    CODE_NEEDS_PREPARING = 1615,
};

static bool blame(struct source_conn *conn, const struct schema *schema, struct error *err)
{
    unsigned code = client_errno(conn->client);
    if (err->kind == ERROR_MISSING || code == CODE_NO_SUCH_COLUMN || code == CODE_NO_SUCH_INDEX ||
        code == CODE_DEFINITION_CHANGED || code == CODE_NEEDS_PREPARING)
        err->kind = ERROR_STALE;
    return refusal_blame_table(conn->client, schema->name, err);
}

/* The size of a row in which no value is longer than `cell_bytes`. */
static uint64_t row_width(const struct schema *schema, uint64_t cell_bytes)
{
    uint64_t width = ROW_OVERHEAD_BYTES;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        bool unbounded = column->type == TYPE_JSON || column->type == TYPE_GEOMETRY;
        uint64_t length = column->type == TYPE_VECTOR ? column->length * 4 : column->length;
        width += CELL_BYTES + (unbounded || length > cell_bytes ? cell_bytes : length);
    }
    return width;
}

/* Just after a load the statistics say next to nothing, or a whole page, for a row. */
static uint64_t rows_in(uint64_t bytes, const struct schema *schema, uint64_t row_bytes)
{
    if (row_bytes < ROW_OVERHEAD_BYTES || row_bytes > 2 * row_width(schema, UINT32_MAX))
        row_bytes = row_width(schema, GUESSED_CELL_BYTES);
    uint64_t rows = bytes / row_bytes;
    return rows < 1 ? 1 : rows > MAX_RANGE_ROWS ? MAX_RANGE_ROWS : rows;
}

static bool find_bound(struct source_conn *conn, const struct schema *schema, const char *sql,
                       char **bound, struct error *err)
{
    struct arena arena = {0};
    struct result found;
    struct sentry *sentry = &conn->copier->sentry;
    if (!sentry_watch(sentry, conn, schema->name, err))
        return false;
    flush_gate_enter_scan(conn->source->gate);
    bool ok = client_query(conn->client, sql, &arena, &found, err);
    flush_gate_leave(conn->source->gate);
    ok = sentry_end(sentry, ok || blame(conn, schema, err), err);
    if (ok && found.row_count)
        *bound = key_range_bound(&conn->copier->order, found.cells);
    arena_free(&arena);
    return ok;
}

bool copy_split(struct source_conn *conn, const struct copy *copy, const char *lower,
                uint64_t max_bytes, char **upper, struct error *err)
{
    *upper = NULL;
    struct copier *copier = copier_join(conn, copy, err);
    if (!copier || !copier->order.part_count)
        return copier != NULL;
    struct buffer sql = {0};
    uint64_t rows = rows_in(max_bytes, copy->schema, copier->row_bytes);
    bool ok = key_range_add_split(&sql, copy->schema, &copier->order, lower, rows, err) &&
              find_bound(conn, copy->schema, buffer_text(&sql), upper, err);
    buffer_free(&sql);
    return ok;
}

/* By name, since "*" leaves invisible columns out. The server converts text as it sends it.
 * On MariaDB, a plain read of a MyISAM table queues behind the writers that our own lock holds. */
static void add_columns(struct buffer *sql, const struct schema *schema)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        bool binary_labels = column->type == TYPE_TEXT && !column->charset;
        bool vector = column->type == TYPE_VECTOR; /* which older client libraries do not know */
        buffer_add_text(sql, i ? ", " : "SELECT HIGH_PRIORITY ");
        buffer_add_text(sql, binary_labels ? "CONVERT(" : vector ? "CAST(" : "");
        buffer_add_quoted(sql, column->name, '`');
        buffer_add_text(sql, binary_labels ? " USING utf8mb4)" : vector ? " AS BINARY)" : "");
    }
}

static bool pass_rows(struct source_conn *conn, const struct schema *schema, const char *sql,
                      row_consumer *consume, void *context, struct error *err)
{
    struct client_rows *rows = client_rows_open(conn->client, sql, schema, err);
    if (!rows)
        return blame(conn, schema, err);
    bool ok = locker_release(&conn->copier->locker, err);
    while (ok) {
        const struct value *row = NULL;
        if (!client_rows_next(rows, &row, err)) {
            client_rows_close(rows);
            return blame(conn, schema, err);
        }
        if (!row)
            break;
        ok = sentry_check(&conn->copier->sentry, err) && consume(context, row, err);
    }
    client_rows_close(rows);
    return ok;
}

bool copy_read(struct source_conn *conn, const struct copy *copy, struct key_range range,
               row_consumer *consume, void *context, struct error *err)
{
    struct copier *copier = conn->copier;
    if (!copy->one_view)
        copier = copier_join(conn, copy, err);
    else if (!copier || !copier->in_view || strcmp(copier->start, copy->start) != 0)
        return error_set(err, ERROR_STALE, "the view in which the copy began is gone");
    if (!copier ||
        (!copy->one_view && !sentry_watch(&copier->sentry, conn, copy->schema->name, err)))
        return false;

    struct buffer sql = {0};
    add_columns(&sql, copy->schema);
    bool ok = key_range_add_from(&sql, copy->schema, range, err);
    if (ok) {
        flush_gate_enter_scan(conn->source->gate);
        ok = pass_rows(conn, copy->schema, buffer_text(&sql), consume, context, err);
        flush_gate_leave(conn->source->gate);
    }
    buffer_free(&sql);
    if (ok && copier->in_view)
        ok = client_execute(conn->client, "ROLLBACK AND NO CHAIN NO RELEASE", err);
    copier->in_view = false;
    return sentry_end(&copier->sentry, ok, err);
}
