/* The value goes to the server in the binary form that rows have, and the server quotes it. */
#include "warehouse/fill.h"

enum {
    /* PostgreSQL keeps it in a catalog row, which must fit in a page. */
    FILL_MAX_BYTES = 4000,
    LENGTH_BYTES = 4,
};

static void count_replacements(struct sink_conn *conn, uint32_t table_id,
                               struct replacements replaced)
{
    pg_send(conn->pg,
            "UPDATE _tailrace.targets SET replaced_nuls = replaced_nuls + $3,"
            " replaced_dates = replaced_dates + $4 WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id), pg_int((int64_t)replaced.nuls),
                      pg_int((int64_t)replaced.dates)));
}

bool fill_literal(struct sink_conn *conn, uint32_t table_id, const struct layout_column *column,
                  const struct value *value, const char **out, struct error *err)
{
    struct layout_column only = *column;
    struct replacements replaced = {0};
    struct buffer *field = &conn->bytes;
    *out = NULL;
    field->size = 0;
    if (!encode_row(&(struct layout){.columns = &only, .column_count = 1}, value, &replaced, field,
                    err))
        return false;
    if (field->size > LENGTH_BYTES + FILL_MAX_BYTES)
        return error_set(err, ERROR_STALE, "the default of new column %s is over %d bytes",
                         column->quoted, FILL_MAX_BYTES);
    if (replaced.nuls || replaced.dates)
        count_replacements(conn, table_id, replaced);
    if (value->kind == VALUE_NULL || value->kind == VALUE_BAD_DATE)
        return true;
    struct span contents = {field->bytes + LENGTH_BYTES, field->size - LENGTH_BYTES};
    const char *type = column->source->type == TYPE_NATIVE ? "text" : column->type;
    pg_send_for(conn->pg, table_id,
                arena_printf(&conn->scratch, "SELECT quote_literal($1::%s)", type),
                PG_PARAMS(pg_binary(contents)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    *out = arena_strdup(&conn->scratch, pg_get_text(rows, 0, 0));
    PQclear(rows);
    return true;
}
