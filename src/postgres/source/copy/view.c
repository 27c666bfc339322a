/* A snapshot alone does not fix what a query reads. Names are resolved in today's catalog, and a
 * table that was truncated or rewritten after the snapshot shows no rows at all. So the table is
 * locked before the snapshot is taken; for an older snapshot, none of its catalog rows may have
 * been replaced since. No statement before the lock may have a parameter: that takes the snapshot.
 */
#include "postgres/source/copy/view.h"

#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/copy/copier.h"

enum {
    FIT_COLUMNS,
    FIT_UNTOUCHED,
    FIT_HEAD,
};

/* Parameters: the table's oid and name, its columns as ATTNUM:TYPE:NAME with the name in
 * hexadecimal, and its leaves. A rolled-back change leaves an xmax too, which only costs caution.
 */
static const char FIT_SQL[] =
    "SELECT to_regclass($2) = $1::oid AND $3 = (SELECT concat(string_agg(concat(attnum, ':',"
    "   atttypid, ':', encode(convert_to(attname::text, 'UTF8'), 'hex'), ' '), '' ORDER BY attnum))"
    "  FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped),"
    " NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY ($1::oid || $4::text::oid[]) AND xmax <> 0"
    "  UNION ALL SELECT FROM pg_attribute WHERE attrelid = $1::oid AND xmax <> 0"
    "  UNION ALL SELECT FROM pg_inherits WHERE inhrelid = ANY ($4::text::oid[]) AND xmax <> 0"
    "  UNION ALL SELECT FROM pg_inherits JOIN pg_class ON oid = inhrelid AND relkind = 'p'"
    "   WHERE pg_inherits.xmax <> 0),"
    " pg_current_wal_insert_lsn()";

static void queue(struct source_conn *conn, const char *sql)
{
    pg_send_for(conn->pg, PG_SOURCE_TABLE, sql, PG_NO_PARAMS);
}

PGresult *pgs_view_fetch(struct source_conn *conn, const char *sql, struct pg_params params,
                         struct error *err)
{
    pg_send_for(conn->pg, PG_SOURCE_TABLE, sql, params);
    return pg_fetch(conn->pg, err);
}

static void queue_lock(struct source_conn *conn, const struct pgs_table *table, const char *mode)
{
    struct buffer sql = {0};
    pgs_add_lock(&sql, table, mode);
    queue(conn, buffer_text(&sql));
    buffer_free(&sql);
}

/* The time-out for idling frees the table if this process freezes. */
static bool begin(struct source_conn *conn, const struct pgs_table *table, const char *snapshot,
                  struct error *err)
{
    if (!pgs_require_primary(conn, err))
        return false;
    pgs_sentry_watch(&pgs_copier_of(conn)->sentry, conn);
    queue(conn, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    if (snapshot) {
        char *import = mem_printf("SET TRANSACTION SNAPSHOT '%s'", snapshot);
        queue(conn, import);
        free(import);
    }
    queue(conn, "SET LOCAL lock_timeout = '1s'");
    queue(conn, "SET LOCAL idle_in_transaction_session_timeout = '60s'");
    queue(conn, "SET LOCAL max_parallel_workers_per_gather = 0");
    queue_lock(conn, table, "ACCESS SHARE");
    return true;
}

void pgs_add_leaf_oids(struct buffer *out, const struct pgs_table *table)
{
    buffer_add_byte(out, '{');
    for (size_t i = 0; i < table->leaf_count; i++)
        buffer_printf(out, "%s%u", i ? "," : "", table->leaves[i].oid);
    buffer_add_byte(out, '}');
}

static PGresult *fetch_fit(struct source_conn *conn, const struct pgs_table *table,
                           struct error *err)
{
    const struct schema *schema = table->schema;
    struct buffer name = {0};
    struct buffer columns = {0};
    struct buffer leaves = {0};
    pgs_add_table_name(&name, schema->name);
    for (size_t i = 0; i < schema->column_count; i++) {
        buffer_printf(&columns, "%d:%u:", table->columns[i].attnum, table->columns[i].type_oid);
        buffer_add_hex(&columns, schema->columns[i].name, strlen(schema->columns[i].name));
        buffer_add_byte(&columns, ' ');
    }
    pgs_add_leaf_oids(&leaves, table);
    PGresult *rows =
        pgs_view_fetch(conn, FIT_SQL,
                       PG_PARAMS(pg_int(table->oid), pg_text(buffer_text(&name)),
                                 pg_text(buffer_text(&columns)), pg_text(buffer_text(&leaves))),
                       err);
    buffer_free(&name);
    buffer_free(&columns);
    buffer_free(&leaves);
    return rows;
}

static bool check_fit(struct source_conn *conn, const struct pgs_table *table,
                      struct pgs_position *head, struct error *err)
{
    PGresult *rows = fetch_fit(conn, table, err);
    if (!rows)
        return false;
    bool fits = pg_get_int(rows, 0, FIT_COLUMNS);
    uint64_t lsn = (uint64_t)pg_get_int(rows, 0, FIT_HEAD);
    PQclear(rows);
    if (head)
        *head = (struct pgs_position){conn->system, conn->timeline, lsn, lsn};
    return fits || error_set(err, ERROR_STALE, "the table was altered while it was read");
}

bool pgs_view_open(struct source_conn *conn, const struct pgs_table *table,
                   struct pgs_position *head, struct error *err)
{
    return begin(conn, table, NULL, err) && check_fit(conn, table, head, err);
}

/* New writers queue behind the request, so it is given up soon. Each partition's has the whole
 * lock_timeout. Going back to the savepoint frees the lock, and keeps the snapshot. */
bool pgs_view_open_exact(struct source_conn *conn, const struct pgs_table *table,
                         struct pgs_position *head, struct error *err)
{
    if (!begin(conn, table, NULL, err))
        return false;
    queue(conn, "SAVEPOINT unlocked");
    queue(conn, "SET LOCAL lock_timeout = '400ms'");
    queue(conn, "SET LOCAL statement_timeout = '1s'");
    queue(conn, "SET LOCAL idle_in_transaction_session_timeout = '5s'");
    queue_lock(conn, table, "SHARE");
    if (check_fit(conn, table, head, err))
        return true;
    if (err->kind == ERROR_BUSY || pg_failed_with(conn->pg, "57014"))
        error_set(err, ERROR_BUSY, "the table's writers did not make way for a lock in time");
    return false;
}

bool pgs_view_admit_writers(struct source_conn *conn, struct error *err)
{
    pg_send(conn->pg, "ROLLBACK TO SAVEPOINT unlocked", PG_NO_PARAMS);
    return pg_wait(conn->pg, err);
}

char *pgs_view_cut(struct source_conn *conn, struct error *err)
{
    pg_send(conn->pg,
            "SELECT concat_ws(',', pg_snapshot_xmax(s)::xid, (SELECT string_agg(x::xid::text, ',')"
            " FROM pg_snapshot_xip(s) AS x)) FROM pg_current_snapshot() AS s",
            PG_NO_PARAMS);
    PGresult *rows = pg_fetch(conn->pg, err);
    char *cut = rows ? mem_strdup(pg_get_text(rows, 0, 0)) : NULL;
    PQclear(rows);
    return cut;
}

bool pgs_view_open_past(struct source_conn *conn, const struct pgs_table *table,
                        const char *snapshot, bool *opened, struct error *err)
{
    *opened = false;
    if (!begin(conn, table, snapshot, err))
        return false;
    PGresult *rows = fetch_fit(conn, table, err);
    if (!rows && (err->kind == ERROR_RETRY || err->kind == ERROR_BUSY))
        return false;
    *opened = rows && pg_get_int(rows, 0, FIT_COLUMNS) && pg_get_int(rows, 0, FIT_UNTOUCHED);
    PQclear(rows);
    return *opened || pg_rollback(conn->pg, err);
}

/* The planner cannot tell how few rows lie between two bounds of several columns. */
bool pgs_view_read(struct source_conn *conn, const char *query, bool by_index,
                   pg_line_consumer *consume, void *context, struct error *err)
{
    char *sql = mem_printf("%sCOPY (%s) TO STDOUT; COMMIT",
                           by_index ? "SET LOCAL enable_seqscan = off; " : "", query);
    bool ok = pg_copy_out(conn->pg, PG_SOURCE_TABLE, sql, consume, context, err);
    free(sql);
    return ok;
}

bool pgs_view_close(struct source_conn *conn, bool ok, struct error *err)
{
    if (ok && pg_in_transaction(conn->pg)) {
        pg_send(conn->pg, "COMMIT", PG_NO_PARAMS);
        ok = pg_wait(conn->pg, err);
    }
    return pgs_sentry_end(&pgs_copier_of(conn)->sentry, ok, err);
}
