/* Only a column that is kept as it was has values worth telling: another's are NULL, casts, or what
 * a new mask is to hide. A key must be told, so its old values serve unless they are to be hidden.
 * A row that has none under the copy's key cannot be named, and is left to the copy's notice. */
#include "warehouse/missing.h"

#include "warehouse/clause.h"
#include "warehouse/mode.h"
#include "warehouse/multiset.h"
#include "warehouse/shadow.h"
#include "warehouse/witness.h"

struct search {
    struct sink_conn *conn;
    const struct table *table;
    const struct layout *layout;
    const bool *known;
};

/* NULL if no row can be named. */
static const bool *find_known(struct arena *arena, const struct layout *layout,
                              const struct alignment *alignment)
{
    bool *known = arena_new(arena, layout->column_count, sizeof *known);
    bool any = false;
    for (size_t i = 0; i < layout->column_count; i++) {
        bool in_key = layout->columns[i].in_key;
        if (in_key && alignment->columns[i] == COLUMN_CONCEALED)
            return NULL;
        known[i] = in_key || alignment->columns[i] == COLUMN_KEPT;
        any |= known[i];
    }
    return any ? known : NULL;
}

/* Rows are compared in the known columns alone, or a new column would make all of them surplus. */
static void add_surplus(struct buffer *sql, const struct search *search, const char *relation)
{
    struct arena *arena = &search->conn->scratch;
    const struct layout *layout = search->layout;
    struct layout compared = {.columns =
                                  arena_new(arena, layout->column_count, sizeof *layout->columns)};
    for (size_t i = 0; i < layout->column_count; i++)
        if (search->known[i])
            compared.columns[compared.column_count++] = layout->columns[i];
    buffer_printf(sql, " WHERE t.ctid IN %s",
                  multiset_surplus(arena, &compared, relation,
                                   shadow_relation(search->conn, search->table->epoch)));
}

static void add_by_key(struct buffer *sql, const struct search *search, bool by_difference)
{
    uint64_t epoch = search->table->epoch;
    if (by_difference)
        buffer_printf(sql, " WHERE EXISTS (SELECT FROM %s AS s WHERE s._cdc_op = 'd' AND ",
                      shadow_difference(search->conn, epoch));
    else
        buffer_printf(sql, " WHERE NOT EXISTS (SELECT FROM %s AS s WHERE ",
                      shadow_relation(search->conn, epoch));
    clause_match(sql, search->layout);
    buffer_printf(sql, ")%s", mode_and_live(search->layout));
}

static bool tell_row(void *context, const PGresult *rows, int row, struct error *err)
{
    const struct search *search = context;
    int64_t version = search->table->copy.version;
    bool named = false;
    return witness_tell(search->conn, search->table->id, search->layout, rows, row,
                        (struct stamp){.version = version, .transaction = version}, &named, err);
}

bool missing_tell(struct sink_conn *conn, const struct table *table, const char *relation,
                  const struct layout *layout, const struct alignment *alignment,
                  bool by_difference, struct error *err)
{
    if (!conn->onlooker.tell)
        return true;
    struct arena *arena = &conn->scratch;
    struct search search = {conn, table, layout, find_known(arena, layout, alignment)};
    if (!search.known)
        return true;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT ");
    witness_columns(&sql, arena,
                    &(struct witnessed){.stream = conn->options->stream,
                                        .table_id = table->id,
                                        .layout = layout,
                                        .known = search.known});
    buffer_printf(&sql, " FROM %s AS t", relation);
    if (layout->lookup == LOOKUP_MULTISET)
        add_surplus(&sql, &search, relation);
    else
        add_by_key(&sql, &search, by_difference);
    pg_send_for(conn->pg, table->id, clause_finish(arena, &sql), PG_NO_PARAMS);
    return conn_stream_rows(conn, tell_row, &search, err);
}
