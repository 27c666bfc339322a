#include "warehouse/publish.h"

#include "model/rule.h"
#include "warehouse/align.h"
#include "warehouse/apply.h"
#include "warehouse/cascade.h"
#include "warehouse/cascade_index.h"
#include "warehouse/claim.h"
#include "warehouse/difference.h"
#include "warehouse/grants.h"
#include "warehouse/lookalike.h"
#include "warehouse/missing.h"
#include "warehouse/mode.h"
#include "warehouse/rewrite.h"
#include "warehouse/shadow.h"
#include "warehouse/triggers.h"

static void send_sql(struct sink_conn *conn, const struct table *table, const char *sql)
{
    pg_send_for(conn->pg, table->id, sql, PG_NO_PARAMS);
}

/* A table that moves into a schema does not get that schema's default privileges by itself. */
static bool grant_defaults(struct sink_conn *conn, const struct table *table,
                           const struct claim *claim, struct error *err)
{
    pg_send_for(conn->pg, table->id,
                "SELECT format('GRANT %s ON %s TO %s%s', privilege_type, $2::text,"
                "  CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,"
                "  CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)"
                " FROM pg_default_acl, aclexplode(defaclacl)"
                " WHERE defaclobjtype = 'r' AND defaclnamespace = $1::text::regnamespace"
                " AND pg_get_userbyid(defaclrole) = current_user",
                PG_PARAMS(pg_text(claim->schema), pg_text(claim->relation)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    for (int i = 0; i < PQntuples(rows); i++)
        send_sql(conn, table, pg_get_text(rows, i, 0));
    PQclear(rows);
    return true;
}

static bool publish_by_rename(struct sink_conn *conn, const struct table *table,
                              const struct claim *claim, struct error *err)
{
    struct arena *arena = &conn->scratch;
    const char *shadow = shadow_relation(conn, table->epoch);
    send_sql(conn, table, arena_printf(arena, "ALTER TABLE %s RESET (autovacuum_enabled)", shadow));
    send_sql(conn, table,
             arena_printf(arena, "ALTER TABLE %s SET SCHEMA %s", shadow, claim->schema));
    send_sql(conn, table,
             arena_printf(arena, "ALTER TABLE %s.%s RENAME TO %s", claim->schema,
                          shadow_name(conn, table->epoch), claim->table));
    return grant_defaults(conn, table, claim, err);
}

/* The agent's start has checked this, but not for a table that was dropped or had no schema. */
static bool keeps_past(const struct sink_conn *conn, const struct table *table,
                       const struct claim *claim, struct error *err)
{
    if (table->copy.schema->presentation.mode != MODE_MIRROR ||
        rules_allow_mirror(conn->options->rules, table_name_of(table), mode_of(claim->published),
                           err))
        return true;
    err->kind = ERROR_TABLE;
    err->table_id = table->id;
    return false;
}

static bool publish_by_diff(struct sink_conn *conn, const struct table *table,
                            const struct claim *claim, struct error *err)
{
    if (!keeps_past(conn, table, claim, err))
        return false;
    struct layout *layout = layout_new(table->copy.schema);
    struct alignment alignment;
    bool compared = false;
    /* All locks come before the long statements, whose work a time-out would waste. */
    send_sql(conn, table,
             arena_printf(&conn->scratch, "LOCK %s", shadow_relation(conn, table->epoch)));
    bool ok = difference_exists(conn, table->epoch, &compared, err) &&
              cascade_index_prune(conn, table->id, claim->relation, layout, err) &&
              align_table(conn, table, claim, layout, &alignment, err);
    bool by_difference = ok && compared && !alignment.altered;
    if (ok) {
        conn_free_planner(conn, true);
        ok = missing_tell(conn, table, claim->relation, layout, &alignment, by_difference, err);
    }
    if (ok) {
        if (by_difference)
            difference_apply(conn, table, claim, layout);
        else
            rewrite_table(conn, table, claim->relation, layout, alignment);
        conn_free_planner(conn, false);
        ok = triggers_check_copy(conn, table, layout, claim->relation, by_difference, err) &&
             cascade_index_sync(conn, table->id, claim->relation, layout, err);
    }
    layout_free(layout);
    return ok;
}

static void send_publication(struct sink_conn *conn, const struct table *table,
                             const struct claim *claim)
{
    conn->bytes.size = 0;
    schema_pack(table->copy.schema, &conn->bytes);
    pg_send(conn->pg,
            "UPDATE _tailrace.targets SET relation = $4::text::regclass, published = $5,"
            " (replaced_nuls, replaced_dates) ="
            "  (SELECT coalesce(sum(r.replaced_nuls), 0), coalesce(sum(r.replaced_dates), 0)"
            "  FROM _tailrace.ranges AS r WHERE r.stream = $1 AND epoch = $3)"
            " WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table->id), pg_int((int64_t)table->epoch),
                      pg_text(claim->relation), pg_binary(buffer_span(&conn->bytes))));
}

bool publish_table(struct sink_conn *conn, const struct table *table, struct error *err)
{
    struct claim claim;
    if (!cascade_drain(conn, err))
        return false;
    conn_begin(conn);
    conn->trusts_keys = conn->trusts_keys || lookalike_caused_copy(table);
    apply_flush(conn);
    apply_forget(conn, table->id);
    conn_note_written(conn, table->id);
    if (!claim_read(conn, table->id, &conn->scratch, &claim, err))
        return false;
    if (claim.foreign)
        return claim_refuse_foreign(table->id, claim.relation, err);
    conn_set_lock_timeout(conn, "250ms");
    bool ok = claim.published ? publish_by_diff(conn, table, &claim, err)
                              : publish_by_rename(conn, table, &claim, err);
    layout_free(claim.published);
    if (!ok)
        return false;
    conn_set_lock_timeout(conn, NULL);
    send_publication(conn, table, &claim);
    shadow_remove(conn, table->epoch);
    if (!grants_give(conn, table->id, err))
        return false;
    arena_reset(&conn->scratch);
    return conn_wait(conn, err);
}
