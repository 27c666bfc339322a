#include "warehouse/check.h"

#include "warehouse/grants.h"
#include "warehouse/state.h"

enum {
    LEAST_VERSION = 150000, /* MERGE */
};

/* The columns of FACTS_SQL. */
enum fact {
    FACT_DATABASE,
    FACT_ROLE,
    FACT_VERSION,
    FACT_VERSION_NUMBER,
    FACT_ENCODING,
    FACT_IN_RECOVERY,
    FACT_READ_ONLY,
    FACT_CREATE,
    FACT_TEMP,
    FACT_STATE_OWNER,
    FACT_STATE_OPEN,
};

static const char FACTS_SQL[] =
    "SELECT quote_ident(current_database()), quote_ident(current_user),"
    " current_setting('server_version'), current_setting('server_version_num')::int,"
    " current_setting('server_encoding'), pg_is_in_recovery(),"
    " current_setting('default_transaction_read_only')::bool,"
    " has_database_privilege(current_database(), 'CREATE'),"
    " has_database_privilege(current_database(), 'TEMP'), quote_ident(pg_get_userbyid(nspowner)),"
    " has_schema_privilege(n.oid, 'USAGE') AND has_schema_privilege(n.oid, 'CREATE')"
    " AND NOT EXISTS (SELECT 1 FROM pg_class AS c,"
    "  unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS needed"
    "  WHERE relnamespace = n.oid AND relkind = 'r' AND relname !~ '^_cdc_'"
    "  AND NOT has_table_privilege(c.oid, needed))"
    " FROM (SELECT 1) AS one LEFT JOIN pg_namespace AS n ON nspname = '_tailrace'";

static void add_failure(struct report *report, const char *name, const struct error *err)
{
    const char *fix = err->hint[0] ? err->hint : "Check that the server is up, and try again.";
    report_add(report, name, FINDING_FAIL, err->message, fix)->transient = err->kind == ERROR_RETRY;
}

void check_unreachable(const struct error *err, struct report *report)
{
    add_failure(report, "warehouse_connection", err);
}

static void judge(struct report *report, const char *name, bool ok, const char *detail,
                  const char *fix)
{
    report_add(report, name, ok ? FINDING_PASS : FINDING_FAIL, detail, ok ? NULL : fix);
}

static void check_server(const PGresult *facts, struct report *report)
{
    struct arena *arena = &report->arena;
    const char *role = pg_get_text(facts, 0, FACT_ROLE);
    const char *database = pg_get_text(facts, 0, FACT_DATABASE);
    const char *encoding = pg_get_text(facts, 0, FACT_ENCODING);
    judge(report, "warehouse_connection", true,
          arena_printf(arena, "Connected to database %s as %s.", database, role), NULL);
    judge(report, "warehouse_version", pg_get_int(facts, 0, FACT_VERSION_NUMBER) >= LEAST_VERSION,
          arena_printf(arena, "PostgreSQL %s.", pg_get_text(facts, 0, FACT_VERSION)),
          "Upgrade the warehouse to PostgreSQL 15 or later.");
    judge(report, "warehouse_encoding", strcmp(encoding, "UTF8") == 0,
          arena_printf(arena, "The database's encoding is %s.", encoding),
          "Use a UTF8 database: CREATE DATABASE analytics ENCODING 'UTF8' LOCALE 'C' TEMPLATE "
          "template0;");
}

static void check_writable(const PGresult *facts, struct report *report)
{
    const char *name = "warehouse_writable";
    if (pg_get_int(facts, 0, FACT_IN_RECOVERY)) {
        judge(report, name, false, "The server is a standby, in recovery.",
              "Point the URL at the primary, or list all hosts and add "
              "target_session_attrs=read-write.");
        return;
    }
    bool read_only = pg_get_int(facts, 0, FACT_READ_ONLY);
    judge(report, name, !read_only,
          read_only ? "The role's transactions are read-only." : "The server takes writes.",
          arena_printf(&report->arena,
                       "ALTER ROLE %s IN DATABASE %s SET default_transaction_read_only = off;",
                       pg_get_text(facts, 0, FACT_ROLE), pg_get_text(facts, 0, FACT_DATABASE)));
}

static void check_rights(const PGresult *facts, struct report *report)
{
    struct arena *arena = &report->arena;
    const char *role = pg_get_text(facts, 0, FACT_ROLE);
    const char *database = pg_get_text(facts, 0, FACT_DATABASE);
    bool create = pg_get_int(facts, 0, FACT_CREATE);
    bool temp = pg_get_int(facts, 0, FACT_TEMP);
    const char *rights = create == temp ? "CREATE, TEMP" : create ? "TEMP" : "CREATE";
    judge(report, "warehouse_rights", create && temp,
          arena_printf(arena, "Role %s %s %s on database %s.", role,
                       create && temp ? "has" : "lacks", rights, database),
          arena_printf(arena, "GRANT %s ON DATABASE %s TO %s;", rights, database, role));
}

/* Such as `public`, which is there from the start. Rules may yet send its tables elsewhere. */
static void check_schemas(struct sink_conn *conn, const PGresult *facts, struct report *report)
{
    struct arena *arena = &report->arena;
    const struct names *schemas = &conn->options->schemas;
    const char *role = pg_get_text(facts, 0, FACT_ROLE);
    struct error err;
    pg_send(conn->pg,
            "SELECT nspname::text, quote_ident(nspname) FROM pg_namespace WHERE NOT"
            " (has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE'))",
            PG_NO_PARAMS);
    PGresult *closed = pg_fetch(conn->pg, &err);
    for (int row = 0; row < PQntuples(closed); row++) {
        const char *quoted = pg_get_text(closed, row, 1);
        size_t i = 0;
        while (i < schemas->count && strcmp(schemas->items[i], pg_get_text(closed, row, 0)) != 0)
            i++;
        if (i < schemas->count)
            report_add(report, "warehouse_schema", FINDING_WARN,
                       arena_printf(arena,
                                    "Role %s may not create tables in the warehouse's schema %s, "
                                    "so those that go there will fail.",
                                    role, quoted),
                       arena_printf(arena,
                                    "GRANT USAGE, CREATE ON SCHEMA %s TO %s; -- in the warehouse; "
                                    "or set warehouse.schema",
                                    quoted, role));
    }
    PQclear(closed);
}

static void check_state(struct sink_conn *conn, const PGresult *facts, struct report *report)
{
    const char *name = "warehouse_state";
    const char *role = pg_get_text(facts, 0, FACT_ROLE);
    const char *owner = pg_get_text(facts, 0, FACT_STATE_OWNER);
    bool exists = false;
    struct error err;
    if (owner && !pg_get_int(facts, 0, FACT_STATE_OPEN))
        judge(report, name, false,
              arena_printf(&report->arena,
                           "Schema _tailrace belongs to %s, and %s cannot write there.", owner,
                           role),
              arena_printf(&report->arena,
                           "GRANT USAGE, CREATE ON SCHEMA _tailrace TO %s; GRANT SELECT, INSERT, "
                           "UPDATE, DELETE ON ALL TABLES IN SCHEMA _tailrace TO %s;",
                           role, role));
    else if (!state_exists(conn, &exists, &err))
        add_failure(report, name, &err);
    else
        judge(report, name, true,
              exists ? "Schema _tailrace holds state in this version's format."
                     : "The first run will keep its state in schema _tailrace.",
              NULL);
}

void check_warehouse(struct sink_conn *conn, struct report *report)
{
    struct error err;
    pg_send(conn->pg, FACTS_SQL, PG_NO_PARAMS);
    PGresult *facts = pg_fetch(conn->pg, &err);
    if (!facts) {
        check_unreachable(&err, report);
        return;
    }
    check_server(facts, report);
    check_writable(facts, report);
    check_rights(facts, report);
    check_schemas(conn, facts, report);
    check_state(conn, facts, report);
    grants_check(conn, report);
    PQclear(facts);
}
