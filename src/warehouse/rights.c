#include "warehouse/rights.h"

#include "base/mem.h"

/* A relation that was dropped gives NULL, and so lacks nothing. */
static const char GRANTS_SQL[] =
    "SELECT 'Run ' || string_agg(format('GRANT %s ON %s TO %I;', rights, object, current_user),"
    " ' ') || ' in the warehouse.' FROM _tailrace.targets, LATERAL ("
    "  SELECT string_agg(needed, ', '), format('%I.%I', schema_name, table_name)"
    "  FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS needed"
    "  WHERE NOT has_table_privilege(relation::oid, needed)"
    "  UNION ALL SELECT string_agg(needed, ', '), format('SCHEMA %I', nspname)"
    "  FROM pg_namespace, unnest('{USAGE,CREATE}'::text[]) AS needed"
    "  WHERE nspname IN (schema_name, '_tailrace') AND NOT has_schema_privilege(oid, needed)"
    "  GROUP BY nspname) AS missing (rights, object)"
    " WHERE stream = $1 AND table_id = $2 AND rights IS NOT NULL";

bool rights_missing(struct sink_conn *conn, uint32_t table_id, char **remedy, struct error *err)
{
    pg_send(conn->pg, GRANTS_SQL, PG_PARAMS(conn_stream(conn), pg_int(table_id)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    *remedy = mem_strdup(pg_get_text(rows, 0, 0));
    PQclear(rows);
    return true;
}
