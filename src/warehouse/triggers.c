#include "warehouse/triggers.h"

#include "warehouse/apply.h"
#include "warehouse/clause.h"
#include "warehouse/inventory.h"
#include "warehouse/multiset.h"
#include "warehouse/shadow.h"

/* An element of conn->triggered. */
struct triggered {
    uint32_t table_id;
    bool rewrites; /* it has a BEFORE trigger for each row */
    bool defers;
};

/* Bits 1 and 2 of tgtype are FOR EACH ROW and BEFORE. With no user's trigger in the database, the
 * stream's tables are not read. */
static const char TRIGGERS_SQL[] =
    "WITH found AS MATERIALIZED (SELECT tgrelid, bool_or(tgtype & 3 = 3) AS rewrites,"
    "  bool_or(tginitdeferred) AS defers FROM pg_trigger"
    "  WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') GROUP BY tgrelid)"
    " SELECT table_id, rewrites, defers FROM found JOIN _tailrace.targets ON relation = tgrelid"
    " WHERE stream = $1 AND table_id IS NOT NULL AND EXISTS (SELECT FROM found)";

bool triggers_refresh(struct sink_conn *conn, struct error *err)
{
    pg_send(conn->pg, TRIGGERS_SQL, PG_PARAMS(conn_stream(conn)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    conn->triggered.size = 0;
    for (int i = 0; i < PQntuples(rows); i++) {
        struct triggered found = {(uint32_t)pg_get_int(rows, i, 0), pg_get_int(rows, i, 1),
                                  pg_get_int(rows, i, 2)};
        buffer_add(&conn->triggered, &found, sizeof found);
    }
    PQclear(rows);
    return true;
}

static bool may_rewrite(const struct sink_conn *conn, uint32_t table_id)
{
    const struct triggered *tables = (const void *)conn->triggered.bytes;
    for (size_t i = 0; i < conn->triggered.size / sizeof *tables; i++)
        if (tables[i].table_id == table_id)
            return tables[i].rewrites;
    return false;
}

/* A removal from a multiset counts its rows itself. A row of a higher version is a repair's. */
void triggers_check_changes(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                            const char *relation, enum change_form form, struct pg_params params)
{
    if ((form != CHANGE_WHOLE && form != CHANGE_ADD) || !may_rewrite(conn, table_id))
        return;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT _tailrace.stale('a trigger in the warehouse dropped or changed "
                          "a row') FROM (SELECT ");
    clause_changes(&sql, layout);
    buffer_printf(&sql, ") AS s WHERE (s._cdc_op = 'd') = EXISTS (SELECT FROM %s AS t WHERE ",
                  relation);
    clause_match(&sql, layout);
    buffer_add_text(&sql, " AND CASE WHEN t._cdc_version > s._cdc_version THEN s._cdc_op <> 'd'"
                          " ELSE s._cdc_op = 'd' OR t._cdc_version = s._cdc_version AND ");
    clause_compare(&sql, layout, "record_image_eq");
    buffer_add_text(&sql, " END)");
    params.count = layout->column_count + 2;
    pg_send_for(conn->pg, table_id, buffer_text(&sql), params);
    buffer_free(&sql);
}

bool triggers_check_copy(struct sink_conn *conn, const struct table *table,
                         const struct layout *layout, const char *relation, struct error *err)
{
    if (!may_rewrite(conn, table->id))
        return true;
    const char *shadow = shadow_relation(conn, table->epoch);
    int64_t differs = 0;
    conn_free_planner(conn, true);
    if (!conn_fetch_int(conn, multiset_differs(&conn->scratch, layout, relation, shadow),
                        PG_NO_PARAMS, &differs, err))
        return false;
    conn_free_planner(conn, false);
    if (!differs)
        return true;
    error_set(err, ERROR_TABLE, "a trigger on %s drops or changes rows", relation);
    err->table_id = table->id;
    return error_hint(err, "Drop the trigger, or have it keep every row and set only columns of "
                           "your own; then run `tailrace resnapshot` for the table.");
}

bool triggers_run_deferred(struct sink_conn *conn, struct error *err)
{
    const struct triggered *tables = (const void *)conn->triggered.bytes;
    for (size_t i = 0; conn->wrote_several && i < conn->triggered.size / sizeof *tables; i++) {
        const char *relation = apply_relation(conn, tables[i].table_id);
        if (tables[i].defers && relation &&
            !inventory_run_deferred(conn, tables[i].table_id, relation, err))
            return false;
    }
    return true;
}
