#include "warehouse/state.h"

#include <inttypes.h>

enum {
    STATE_FORMAT = 1,
};

/* No foreign keys: loaders would lock the rows that the applier rewrites in every commit. */
static const char *const CREATE_SQL[] = {
    "CREATE TABLE _tailrace.format (version integer PRIMARY KEY)",

    "CREATE TABLE _tailrace.streams (stream text PRIMARY KEY, sequence bigint NOT NULL DEFAULT 0,"
    " position text, version bigint NOT NULL DEFAULT 0, source_us bigint NOT NULL DEFAULT 0,"
    " last_id bigint NOT NULL DEFAULT 0, prepared bytea, journal bytea, paused_at timestamptz,"
    " working boolean NOT NULL DEFAULT true,"
    " slot text, slot_server text, max_pause_ms bigint, max_pause_bytes bigint,"
    /* For reports; see send_position. */
    " fresh_at timestamptz, committed_at timestamptz, changes bigint NOT NULL DEFAULT 0,"
    " window_ms bigint, window_changes bigint, window_advance_ms bigint, window_waited_ms bigint,"
    " waiting_for text, agent_host text, agent_pid bigint, agent_version text,"
    " elected_at timestamptz)",

    "CREATE TABLE _tailrace.former_streams (stream text PRIMARY KEY, version bigint NOT NULL,"
    " last_id bigint NOT NULL)",

    "CREATE TABLE _tailrace.cleanups (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
    " stream text NOT NULL, slot text NOT NULL, server text NOT NULL, position text,"
    " since timestamptz NOT NULL DEFAULT now(), attempts bigint NOT NULL DEFAULT 0,"
    " tried_at timestamptz, reason text, in_use boolean NOT NULL DEFAULT false)",

    "CREATE TABLE _tailrace.audit (id bigint GENERATED ALWAYS AS IDENTITY,"
    " at timestamptz NOT NULL DEFAULT clock_timestamp(), stream text, event text, source_db text,"
    " source_table text, detail text, role text NOT NULL DEFAULT session_user,"
    " os_user text NOT NULL, host text NOT NULL, PRIMARY KEY (stream, event, id))",

    "CREATE INDEX audit_by_table ON _tailrace.audit"
    " (stream, coalesce(source_db, ''), coalesce(source_table, ''), id)",

    "CREATE TABLE _tailrace.tables (stream text, table_id bigint, source_db text NOT NULL,"
    " source_table text NOT NULL, state text NOT NULL, error text, packed bytea NOT NULL,"
    " fresh_at timestamptz, added_at timestamptz NOT NULL DEFAULT now(),"
    " PRIMARY KEY (stream, table_id))",

    /* Unlike an oid, a regclass follows its table through a dump and a restore. */
    "CREATE TABLE _tailrace.targets (schema_name text, table_name text, stream text NOT NULL,"
    " table_id bigint, source_db text NOT NULL, source_table text NOT NULL, relation regclass,"
    " published bytea, retired text[], substitutes text, replaced_nuls bigint NOT NULL DEFAULT 0,"
    " replaced_dates bigint NOT NULL DEFAULT 0, PRIMARY KEY (schema_name, table_name),"
    " UNIQUE (stream, table_id))",

    /* Users rely on this. A table has a fresh_at of its own once it has stopped streaming. */
    "CREATE VIEW _tailrace.freshness AS SELECT stream, t.source_db, t.source_table, schema_name,"
    " table_name, state, f.fresh_at, statement_timestamp() - f.fresh_at AS lag"
    " FROM _tailrace.tables AS t JOIN _tailrace.streams AS s USING (stream)"
    " LEFT JOIN _tailrace.targets USING (stream, table_id), LATERAL (SELECT CASE state"
    "  WHEN 'streaming' THEN s.fresh_at ELSE t.fresh_at END) AS f (fresh_at)",

    "CREATE TABLE _tailrace.requests (stream text, id bigint GENERATED ALWAYS AS IDENTITY,"
    " table_id bigint NOT NULL, PRIMARY KEY (stream, id))",

    "CREATE TABLE _tailrace.parked (stream text, id bigint GENERATED ALWAYS AS IDENTITY,"
    " epochs bigint[] NOT NULL, bytes bytea NOT NULL, PRIMARY KEY (stream, id))",

    /* Compressing bytes that are read once costs more than it saves. */
    "ALTER TABLE _tailrace.parked ALTER bytes SET STORAGE EXTERNAL",

    "CREATE TABLE _tailrace.copies (stream text, epoch bigint, table_id bigint NOT NULL,"
    " PRIMARY KEY (stream, epoch))",

    "CREATE TABLE _tailrace.ranges (stream text, epoch bigint, number bigint, lower_key text,"
    " upper_key text, row_count bigint NOT NULL, replaced_nuls bigint NOT NULL,"
    " replaced_dates bigint NOT NULL, seen text NOT NULL,"
    " PRIMARY KEY (stream, epoch, number))",

    /* A COMMIT may be queued behind a statement, so one that finds a table wrong must fail. */
    "CREATE FUNCTION _tailrace.stale(reason text) RETURNS void LANGUAGE plpgsql"
    " AS $$BEGIN RAISE USING ERRCODE = '" PG_STATE_STALE "', MESSAGE = reason; END$$",

    "GRANT EXECUTE ON FUNCTION _tailrace.stale TO PUBLIC",
};

bool state_exists(struct sink_conn *conn, bool *exists, struct error *err)
{
    int64_t found = 0;
    if (!conn_fetch_int(conn,
                        "SELECT 1 FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace"
                        " WHERE nspname = '_tailrace' AND relname = 'format'",
                        PG_NO_PARAMS, &found, err))
        return false;
    *exists = found;
    int64_t format = STATE_FORMAT;
    if (found && !conn_fetch_int(conn, "SELECT max(version) FROM _tailrace.format", PG_NO_PARAMS,
                                 &format, err))
        return false;
    if (format == STATE_FORMAT)
        return true;
    error_set(err, ERROR_SETUP,
              "the state in schema _tailrace has format %" PRId64
              ", and this tailrace reads format %d",
              format, STATE_FORMAT);
    return error_hint(err, "Upgrade tailrace to the version that wrote it, or a newer one.");
}

bool state_create(struct sink_conn *conn, struct error *err)
{
    bool exists = false;
    conn_begin(conn);
    conn_lock_setup(conn);
    if (!state_exists(conn, &exists, err))
        return false;
    if (!exists) {
        pg_send(conn->pg, "CREATE SCHEMA IF NOT EXISTS _tailrace", PG_NO_PARAMS);
        for (size_t i = 0; i < COUNT_OF(CREATE_SQL); i++)
            pg_send(conn->pg, CREATE_SQL[i], PG_NO_PARAMS);
        pg_send(conn->pg, "INSERT INTO _tailrace.format VALUES ($1)",
                PG_PARAMS(pg_int(STATE_FORMAT)));
    }
    return conn_commit(conn, err);
}
