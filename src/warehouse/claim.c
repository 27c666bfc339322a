#include "warehouse/claim.h"

#include <stdlib.h>

#include "warehouse/names.h"

/* The oid of whatever has the name, or NULL. Unlike to_regclass, it needs no rights. */
#define OCCUPANT(schema, table)                                                       \
    "(SELECT c.oid FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace" \
    " WHERE nspname = " schema "::name AND relname = " table "::name)"

bool claim_refuse_foreign(uint32_t table_id, const char *relation, struct error *err)
{
    error_set(err, ERROR_TABLE,
              "%s already exists in the warehouse, and this stream did not make it", relation);
    err->table_id = table_id;
    return error_hint(err,
                      "Rename or drop it and run `tailrace resnapshot` for the table, or leave "
                      "the table out of the stream.");
}

static bool refuse_claimed(uint32_t table_id, const char *relation, const char *stream,
                           struct error *err)
{
    error_set(err, ERROR_TABLE, "%s in the warehouse belongs to a table of stream \"%s\"", relation,
              stream);
    err->table_id = table_id;
    return error_hint(err, "Leave the table out of one of the streams, or give this stream a "
                           "warehouse database of its own.");
}

/* `may_resume`: a table that this stream published for that source name is not in the way. */
static bool check_name(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                       bool may_resume, struct error *err)
{
    struct table_name source = layout->schema->name;
    pg_send(conn->pg,
            "SELECT stream, (stream, source_db, source_table) = ($1::text, $4::text, $5::text),"
            " table_id IS NOT NULL, occupant IS NOT NULL, occupant = relation"
            " FROM (SELECT " OCCUPANT(
                "$2::text",
                "$3::text") " AS occupant) AS found"
                            " LEFT JOIN _tailrace.targets ON schema_name = $2 AND table_name = $3",
            PG_PARAMS(conn_stream(conn), pg_text(layout->name.db), pg_text(layout->name.table),
                      pg_text(source.db), pg_text(source.table)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    const char *relation = names_qualify(&conn->scratch, layout->name.db, layout->name.table);
    bool ours = pg_get_int(rows, 0, 1);
    bool held = pg_get_int(rows, 0, 2);
    bool occupied = pg_get_int(rows, 0, 3);
    bool published = pg_get_int(rows, 0, 4);
    bool ok = true;
    if (held && !ours)
        ok = refuse_claimed(table_id, relation, pg_get_text(rows, 0, 0), err);
    else if (occupied && !(may_resume && ours && published))
        ok = claim_refuse_foreign(table_id, relation, err);
    PQclear(rows);
    return ok;
}

static bool prepare_schema(struct sink_conn *conn, uint32_t table_id, const char *name,
                           struct error *err)
{
    pg_send(conn->pg,
            "SELECT has_schema_privilege(oid, 'CREATE') AND has_schema_privilege(oid, 'USAGE'),"
            " quote_ident(current_user) FROM pg_namespace WHERE nspname = $1",
            PG_PARAMS(pg_text(name)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    const char *quoted = names_quote(&conn->scratch, name);
    bool ok = !PQntuples(rows) || pg_get_int(rows, 0, 0);
    if (!PQntuples(rows))
        pg_send_for(conn->pg, table_id, arena_printf(&conn->scratch, "CREATE SCHEMA %s", quoted),
                    PG_NO_PARAMS);
    if (!ok) {
        error_set(err, ERROR_TABLE, "the warehouse role may not create tables in schema %s",
                  quoted);
        error_hint(err,
                   "Run GRANT USAGE, CREATE ON SCHEMA %s TO %s; there, then `tailrace "
                   "resnapshot` for the table.",
                   quoted, pg_get_text(rows, 0, 1));
        err->table_id = table_id;
    }
    PQclear(rows);
    return ok;
}

bool claim_take(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                struct error *err)
{
    conn_lock_setup(conn);
    if (!check_name(conn, table_id, layout, true, err) ||
        !prepare_schema(conn, table_id, layout->name.db, err))
        return false;
    struct table_name source = layout->schema->name;
    char *substitutes = layout_substitutes(layout);
    pg_send(conn->pg,
            "INSERT INTO _tailrace.targets AS t"
            " (stream, table_id, schema_name, table_name, source_db, source_table, substitutes)"
            " VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (schema_name, table_name) DO UPDATE"
            " SET stream = $1, table_id = $2, source_db = $5, source_table = $6, substitutes = $7",
            PG_PARAMS(conn_stream(conn), pg_int(table_id), pg_text(layout->name.db),
                      pg_text(layout->name.table), pg_text(source.db), pg_text(source.table),
                      pg_text(substitutes)));
    free(substitutes);
    return true;
}

bool claim_move(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                struct error *err)
{
    conn_lock_setup(conn);
    if (!check_name(conn, table_id, layout, false, err) ||
        !prepare_schema(conn, table_id, layout->name.db, err))
        return false;
    struct table_name name = layout->name;
    struct table_name source = layout->schema->name;
    pg_send(conn->pg, "DELETE FROM _tailrace.targets WHERE schema_name = $1 AND table_name = $2",
            PG_PARAMS(pg_text(name.db), pg_text(name.table)));
    pg_send(conn->pg,
            "UPDATE _tailrace.targets SET schema_name = $3, table_name = $4, source_db = $5,"
            " source_table = $6 WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id), pg_text(name.db), pg_text(name.table),
                      pg_text(source.db), pg_text(source.table)));
    return true;
}

void claim_store_layout(struct sink_conn *conn, uint32_t table_id, const struct layout *layout)
{
    char *substitutes = layout_substitutes(layout);
    conn->bytes.size = 0;
    schema_pack(layout->schema, &conn->bytes);
    pg_send(conn->pg,
            "UPDATE _tailrace.targets SET published = $3, substitutes = $4"
            " WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id), pg_binary(buffer_span(&conn->bytes)),
                      pg_text(substitutes)));
    free(substitutes);
}

static bool read_row(const PGresult *rows, struct arena *arena, struct claim *out,
                     struct error *err)
{
    out->schema = names_quote(arena, pg_get_text(rows, 0, 0));
    out->table = names_quote(arena, pg_get_text(rows, 0, 1));
    out->relation = arena_printf(arena, "%s.%s", out->schema, out->table);
    if (!pg_get_int(rows, 0, 3)) {
        out->foreign = pg_get_int(rows, 0, 2);
        return true;
    }
    struct schema *schema = schema_unpack(pg_get_bytes(rows, 0, 4), err);
    if (!schema)
        return error_context(err, "_tailrace.targets");
    out->published = layout_new(schema);
    schema_release(schema);
    return true;
}

bool claim_read(struct sink_conn *conn, uint32_t table_id, struct arena *arena, struct claim *out,
                struct error *err)
{
    *out = (struct claim){0};
    pg_send(conn->pg,
            "SELECT schema_name, table_name, occupant IS NOT NULL, occupant = relation, published"
            " FROM _tailrace.targets LEFT JOIN LATERAL " OCCUPANT(
                "schema_name",
                "table_name") " AS found (occupant) ON true WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    bool ok = false;
    if (PQntuples(rows)) {
        ok = read_row(rows, arena, out, err);
    } else {
        error_set(err, ERROR_STALE, "the table has no name in the warehouse");
        err->table_id = table_id;
    }
    PQclear(rows);
    return ok;
}

void claim_release(struct sink_conn *conn, uint32_t table_id)
{
    pg_send(conn->pg,
            "UPDATE _tailrace.targets SET table_id = NULL WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id)));
}
