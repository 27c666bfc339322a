#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "postgres/source/follow/private.h"

enum {
    AWAIT_MS = 2000,
};

#define SIGHT_SQL                                                                         \
    "SELECT pg_snapshot_xmax(s)::text::int8, x::text::int8 FROM pg_current_snapshot() s " \
    "LEFT JOIN pg_snapshot_xip(s) x ON true"

#define HOLDS_SQL                                                         \
    "WITH l AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted) "      \
    "SELECT EXISTS (SELECT FROM l x JOIN l r USING (virtualtransaction) " \
    "WHERE x.transactionid::text::int8 = $1 AND r.relation::int8 = $2 "   \
    "AND r.mode = 'AccessExclusiveLock')"

/* ATTACH updates each column's row, so one that inherits and is as old as the system columns' was
 * made by PARTITION OF. That must hold for each table between the leaf and the root as well. A leaf
 * that has been rewritten may have begun unlogged. */
#define BEGAN_EMPTY_SQL                                                                      \
    "SELECT CASE WHEN bool_and(EXISTS (SELECT FROM pg_attribute s JOIN pg_attribute a "      \
    "ON a.attrelid = s.attrelid AND a.xmin = s.xmin AND a.cmin = s.cmin "                    \
    "WHERE s.attrelid = p.relid AND s.attnum = -1 AND a.attnum > 0 AND a.attinhcount > 0)) " \
    "AND (SELECT relfilenode = oid FROM pg_class WHERE oid = $1::int8::oid) "                \
    "THEN true ELSE pg_relation_size($1::int8::oid) = 0 END "                                \
    "FROM pg_partition_ancestors($1::int8::oid) p "                                          \
    "WHERE p.relid NOT IN (SELECT relid FROM pg_partition_ancestors($2::int8::oid))"

bool pgs_sight_take(struct pg *pg, struct pgs_sight *sight, struct error *err)
{
    pg_send(pg, SIGHT_SQL, PG_NO_PARAMS);
    PGresult *rows = pg_fetch(pg, err);
    sight->taken = rows != NULL;
    if (!rows)
        return false;
    sight->xmax = (uint32_t)pg_get_int(rows, 0, 0);
    sight->running.size = 0;
    for (int i = 0; i < PQntuples(rows); i++) {
        uint32_t xid = (uint32_t)pg_get_int(rows, i, 1);
        buffer_add(&sight->running, &xid, sizeof xid);
    }
    PQclear(rows);
    return true;
}

bool pgs_sight_has(const struct pgs_sight *sight, uint32_t xid)
{
    const uint32_t *running = (const void *)sight->running.bytes;
    bool has = sight->taken && pgs_xid_precedes(xid, sight->xmax);
    for (size_t i = 0; has && i < sight->running.size / sizeof *running; i++)
        has = running[i] != xid;
    return has;
}

bool pgs_probe_server(struct pgs_follow *follow, struct error *err)
{
    pg_send(follow->pg,
            "SELECT v::int < 150006 OR v::int IN (160000, 160001)"
            " FROM current_setting('server_version_num') v",
            PG_NO_PARAMS);
    if (!pg_fetch_bool(follow->pg, &follow->nulls_defaults, err))
        return false;
    pg_send(follow->pg, "SELECT getdatabaseencoding() = 'SQL_ASCII'", PG_NO_PARAMS);
    return pg_fetch_bool(follow->pg, &follow->raw_text, err);
}

/* The wait is bounded since the standby that the commit waits for may be this very stream. */
bool pgs_probe_await(struct pgs_follow *follow, uint32_t oid, bool *seen, struct error *err)
{
    struct pgs_sight sight = {0};
    int64_t deadline_ms = clock_monotonic_ms() + AWAIT_MS;
    bool matters = true;
    bool ok = true;
    while (ok && matters && !follow->xid_visible && clock_monotonic_ms() < deadline_ms) {
        ok = pgs_sight_take(follow->pg, &sight, err);
        follow->xid_visible = pgs_sight_has(&sight, follow->xid);
        if (!ok || follow->xid_visible)
            break;
        if (oid) {
            pg_send(follow->pg, HOLDS_SQL, PG_PARAMS(pg_int(follow->xid), pg_int(oid)));
            ok = pg_fetch_bool(follow->pg, &matters, err);
        }
        if (ok && matters) {
            pg_send(follow->pg, "SELECT pg_sleep(0.005)", PG_NO_PARAMS);
            ok = pg_wait(follow->pg, err);
        }
    }
    buffer_free(&sight.running);
    *seen = follow->xid_visible || !matters;
    return ok;
}

/* The log has none of the rows that a table brings along when it is attached. */
bool pgs_probe_verdict(struct pgs_follow *follow, struct pgs_tracked *tracked, struct error *err)
{
    tracked->verdict = pgs_judge(tracked->table, tracked->ahead, tracked->truncated_by);
    bool ok = true;
    for (size_t i = 0; !tracked->verdict.reason && i < tracked->ahead->leaf_count; i++) {
        uint32_t oid = tracked->ahead->leaves[i].oid;
        bool empty = false;
        if (pgs_table_leaf(tracked->table, oid))
            continue;
        if (!map_get(&follow->by_leaf, &oid, sizeof oid)) {
            pg_send_for(follow->pg, PG_SOURCE_TABLE, BEGAN_EMPTY_SQL,
                        PG_PARAMS(pg_int(oid), pg_int(tracked->oid)));
            ok = pg_fetch_bool(follow->pg, &empty, err) || err->kind != ERROR_RETRY;
        }
        if (!empty)
            tracked->verdict.reason = "a partition was attached that may have brought rows";
    }
    return ok;
}

bool pgs_probe_table(struct pgs_follow *follow, struct pgs_tracked *tracked, struct error *err)
{
    struct pgs_table *now =
        pgs_catalog_table_by_oid(follow->pg, follow->options.publication, tracked->oid, err);
    if (!now && err->kind != ERROR_MISSING)
        return false;
    tracked->gone = !now;
    if (!now)
        return true;
    pgs_tracked_drop_ahead(tracked);
    tracked->ahead = now;
    if (tracked->epoch && !pgs_probe_verdict(follow, tracked, err))
        return false;
    if (!tracked->verdict.reason && schema_equal(now->schema, tracked->table->schema))
        pgs_tracked_drop_ahead(tracked);
    return true;
}

bool pgs_probe_root(struct pgs_follow *follow, uint32_t oid, struct pgs_tracked **root,
                    struct error *err)
{
    pg_send(follow->pg, "SELECT relid::int8 FROM pg_partition_ancestors($1::int8::oid)",
            PG_PARAMS(pg_int(oid)));
    PGresult *rows = pg_fetch(follow->pg, err);
    *root = NULL;
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        struct pgs_tracked *above = pgs_tracked_find(follow, (uint32_t)pg_get_int(rows, i, 0));
        if (above && above->epoch)
            *root = above;
    }
    PQclear(rows);
    return rows != NULL;
}

bool pgs_probe_name(struct pgs_follow *follow, struct table_name name, bool *taken,
                    struct error *err)
{
    pg_send(follow->pg,
            "SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
            " WHERE nspname = $1::name AND relname = $2::name AND relkind IN ('r', 'p'))",
            PG_PARAMS(pg_text(name.db), pg_text(name.table)));
    return pg_fetch_bool(follow->pg, taken, err);
}

/* concat() gives a type's own output, as the log does, where a cast to text may not. The row is
 * found only while each name is that of the same column. */
static void send_row_query(struct pgs_follow *follow, const struct pgs_relation *relation,
                           const bool *wanted, const struct pgs_datum *row)
{
    const struct pgs_table *table = relation->tracked->table;
    const struct schema *schema = table->schema;
    struct pg_param *params =
        arena_new(&follow->scratch, schema->key_count + schema->column_count, sizeof *params);
    size_t count = 0;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT xmin::text::int8");
    for (size_t i = 0; i < schema->column_count; i++) {
        if (!wanted[i])
            continue;
        buffer_add_text(&sql, ", CASE WHEN num_nulls(");
        buffer_add_quoted(&sql, schema->columns[i].name, '"');
        buffer_add_text(&sql, ") = 0 THEN concat(");
        buffer_add_quoted(&sql, schema->columns[i].name, '"');
        buffer_add_text(&sql, ") END");
    }
    buffer_add_text(&sql, " FROM ");
    pgs_add_table_name(&sql, schema->name);
    buffer_printf(&sql, " WHERE tableoid = '%" PRIu32 "'", relation->message.oid);
    for (size_t i = 0; i < schema->key_count; i++) {
        struct span text = row[schema->key[i]].text;
        params[count++] = pg_text(arena_copy(&follow->scratch, text.bytes, text.size));
        buffer_add_text(&sql, " AND ");
        buffer_add_quoted(&sql, schema->columns[schema->key[i]].name, '"');
        buffer_printf(&sql, " = $%zu", count);
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        if (!wanted[i])
            continue;
        params[count++] = pg_text(schema->columns[i].name);
        buffer_printf(&sql,
                      " AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = '%" PRIu32
                      "' AND attnum = %" PRId32 " AND attname = $%zu)",
                      table->oid, table->columns[i].attnum, count);
    }
    pg_send_once(follow->pg, PG_SOURCE_TABLE, buffer_text(&sql), (struct pg_params){params, count});
    buffer_free(&sql);
}

bool pgs_probe_row(struct pgs_follow *follow, const struct pgs_relation *relation,
                   const bool *wanted, struct pgs_datum *row, enum pgs_found *found,
                   struct error *err)
{
    bool seen;
    *found = PGS_FOUND_NONE;
    if (!pgs_probe_await(follow, 0, &seen, err))
        return false;
    if (!seen)
        return true;
    send_row_query(follow, relation, wanted, row);
    PGresult *rows = pg_fetch(follow->pg, err);
    if (!rows)
        return err->kind != ERROR_RETRY;
    if (PQntuples(rows) == 1)
        *found = pg_get_int(rows, 0, 0) == follow->xid ? PGS_FOUND_EXACT : PGS_FOUND_LATER;
    int field = 0;
    for (size_t i = 0; *found && i < relation->tracked->table->schema->column_count; i++) {
        if (!wanted[i])
            continue;
        struct span text = pg_get_bytes(rows, 0, ++field);
        text.bytes = arena_copy(&follow->scratch, text.bytes, text.size);
        row[i] =
            (struct pgs_datum){PQgetisnull(rows, 0, field) ? PGS_DATUM_NULL : PGS_DATUM_TEXT, text};
    }
    PQclear(rows);
    return true;
}
