#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/catalog/catalog.h"
#include "postgres/source/private.h"

/* With quote_all_identifiers, a regclass would print in another way. */
const char PGS_SESSION_SQL[] =
    "SELECT pg_catalog.set_config(name, wanted, false) FROM (VALUES"
    " ('DateStyle', 'ISO, YMD'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),"
    " ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('lc_monetary', 'C'),"
    " ('xmlbinary', 'base64'), ('xmloption', 'content'), ('array_nulls', 'on'),"
    " ('quote_all_identifiers', 'off'), ('search_path', 'pg_catalog, pg_temp'),"
    " ('row_security', 'off'), ('default_transaction_read_only', 'off')) AS ours (name, wanted)";

static bool identify(struct source_conn *conn, struct error *err)
{
    pg_send(conn->pg, PGS_SESSION_SQL, PG_NO_PARAMS);
    pg_send(conn->pg,
            "SELECT current_setting('server_version_num')::int, system_identifier,"
            " pg_is_in_recovery(), current_database()::text, CASE WHEN NOT pg_is_in_recovery() THEN"
            " ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int8 END"
            " FROM pg_control_system()",
            PG_NO_PARAMS);
    PGresult *rows = pg_fetch(conn->pg, err);
    if (!rows)
        return false;
    conn->version = (int)pg_get_int(rows, 0, 0);
    conn->system = (uint64_t)pg_get_int(rows, 0, 1);
    conn->standby = pg_get_int(rows, 0, 2);
    conn->database = mem_strdup(pg_get_text(rows, 0, 3));
    conn->timeline = (uint32_t)pg_get_int(rows, 0, 4);
    PQclear(rows);
    return true;
}

struct source_conn *pgs_connect(struct source *source, struct stop *stop, struct error *err)
{
    struct source_conn *conn = mem_new(1, sizeof *conn);
    conn->source = (struct pgs_source *)source;
    conn->stop = stop;
    conn->pg = pg_open(&conn->source->pg, stop, err);
    if (conn->pg && identify(conn, err))
        return conn;
    pgs_close(conn);
    return NULL;
}

void pgs_close(struct source_conn *conn)
{
    if (!conn)
        return;
    if (conn->copier)
        conn->free_copier(conn->copier);
    pg_close(conn->pg);
    free(conn->database);
    free(conn);
}

bool pgs_require_primary(const struct source_conn *conn, struct error *err)
{
    if (!conn->standby)
        return true;
    error_set(err, ERROR_SETUP, "the source is a standby");
    return error_hint(err, "Point source.url at the primary, or list all the hosts in it.");
}

/* Only flushed WAL is sent, and what ends in no commit can stay unflushed for many seconds. A
 * transaction id makes this an empty commit, which other readers of the WAL are not shown. */
static bool read_head(struct source_conn *conn, bool always_commit, struct pgs_position *out,
                      struct error *err)
{
    if (!pgs_require_primary(conn, err))
        return false;
    pg_send(conn->pg,
            "WITH wal AS MATERIALIZED (SELECT pg_current_wal_insert_lsn() AS head)"
            " SELECT head, CASE WHEN $1 = 1 OR head > pg_current_wal_flush_lsn()"
            " THEN pg_current_xact_id() END FROM wal",
            PG_PARAMS(pg_int(always_commit)));
    uint64_t lsn;
    if (!pg_fetch_int(conn->pg, (int64_t *)&lsn, err))
        return false;
    *out = (struct pgs_position){conn->system, conn->timeline, lsn, lsn};
    conn->source->awaited_lsn = lsn;
    return true;
}

bool pgs_head(struct source_conn *conn, struct pgs_position *out, struct error *err)
{
    return read_head(conn, false, out, err);
}

char *pgs_position_now(struct source_conn *conn, struct error *err)
{
    struct pgs_position head;
    return pgs_head(conn, &head, err) ? mem_strdup(pgs_position_text(&head).text) : NULL;
}

bool pgs_survey_at(struct source_conn *conn, const struct pgs_position *position,
                   struct survey *out, struct error *err)
{
    out->position = arena_strdup(&out->arena, pgs_position_text(position).text);
    return pgs_catalog_wanted(conn->pg, &conn->source->options->filter, &out->arena, &out->tables,
                              &out->table_count, err);
}

/* DDL is in the WAL a moment before the catalog shows it, so a look that was made at the head may
 * have missed some. One that is past this call's own commit has not. */
bool pgs_survey(struct source_conn *conn, struct survey *out, struct error *err)
{
    struct pgs_position head;
    if (!read_head(conn, true, &head, err))
        return false;
    conn->source->awaited_lsn = ++head.checked;
    return pgs_survey_at(conn, &head, out, err);
}
