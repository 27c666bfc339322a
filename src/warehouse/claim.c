#include "warehouse/claim.h"

#include <inttypes.h>
#include <stdlib.h>

#include "warehouse/grants.h"
#include "warehouse/inventory.h"
#include "warehouse/names.h"

/* The oid of whatever has the name, or NULL. Unlike to_regclass, it needs no rights. */
#define OCCUPANT(schema, table)                                                       \
    "(SELECT c.oid FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace" \
    " WHERE nspname = " schema "::name AND relname = " table "::name)"

/* Who has the name $2.$3, and where the table $6 of stream $1, which is $4.$5 at the source, is. */
#define WANTED OCCUPANT("$2::text", "$3::text")
#define PRESENT OCCUPANT("own.schema_name", "own.table_name")
static const char STANDING_SQL[] =
    "SELECT t.stream, t.source_db || '.' || t.source_table, holder.state,"
    " t.stream = $1 AND CASE WHEN t.table_id IS NOT NULL THEN t.table_id = $6"
    "  ELSE (t.source_db, t.source_table) = ($4::text, $5::text) END,"
    " t.table_id IS NOT NULL, occupant IS NOT NULL, occupant = t.relation,"
    " own.schema_name, own.table_name, own.relation = " PRESENT ", own.relation = occupant"
    " FROM (SELECT " WANTED " AS occupant) AS found"
    " LEFT JOIN _tailrace.targets AS t ON t.schema_name = $2 AND t.table_name = $3"
    " LEFT JOIN _tailrace.tables AS holder ON holder.stream = t.stream"
    "  AND holder.table_id = t.table_id"
    " LEFT JOIN _tailrace.targets AS own ON own.stream = $1 AND own.table_id = $6"
    "  AND (own.schema_name, own.table_name) <> ($2, $3)";

/* How a table stands to the name that it wants. */
struct standing {
    const char *relation; /* that name, quoted */
    const char *stream;   /* of the table that has or had a claim on it; or NULL */
    const char *source;
    bool dropped; /* that table */
    bool ours;
    bool held;
    bool occupied;
    bool published; /* the occupant is that table */

    struct table_name old; /* the table's claim on another name; db is NULL if it has none */
    bool at_old;           /* it is published there */
    bool arrived;          /* a user has moved it to the new name */
};

static bool read_standing(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                          struct standing *out, struct error *err)
{
    struct arena *arena = &conn->scratch;
    struct table_name source = layout->schema->name;
    pg_send(conn->pg, STANDING_SQL,
            PG_PARAMS(conn_stream(conn), pg_text(layout->name.db), pg_text(layout->name.table),
                      pg_text(source.db), pg_text(source.table), pg_int(table_id)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    const char *state = pg_get_text(rows, 0, 2);
    *out = (struct standing){
        .relation = names_qualify(arena, layout->name.db, layout->name.table),
        .stream = arena_strdup(arena, pg_get_text(rows, 0, 0)),
        .source = arena_strdup(arena, pg_get_text(rows, 0, 1)),
        .dropped = state && strcmp(state, table_state_name(TABLE_DROPPED)) == 0,
        .ours = pg_get_int(rows, 0, 3),
        .held = pg_get_int(rows, 0, 4),
        .occupied = pg_get_int(rows, 0, 5),
        .published = pg_get_int(rows, 0, 6),
        .old.db = arena_strdup(arena, pg_get_text(rows, 0, 7)),
        .old.table = arena_strdup(arena, pg_get_text(rows, 0, 8)),
        .at_old = pg_get_int(rows, 0, 9),
        .arrived = pg_get_int(rows, 0, 10),
    };
    PQclear(rows);
    return true;
}

bool claim_refuse_foreign(uint32_t table_id, const char *relation, struct error *err)
{
    error_set(err, ERROR_TABLE,
              "%s already exists in the warehouse, and this stream did not make it", relation);
    err->table_id = table_id;
    return error_hint(err, "Rename or drop it and run `tailrace resnapshot` for the table, or give "
                           "the table another name with a rule's target or warehouse.schema.");
}

static bool refuse_claimed(const struct sink_conn *conn, uint32_t table_id,
                           const struct standing *standing, struct error *err)
{
    if (standing->dropped) {
        error_set(err, ERROR_TABLE,
                  "%s in the warehouse keeps the rows of %s, a dropped table of stream \"%s\"",
                  standing->relation, standing->source, standing->stream);
        error_hint(err, "Rename or drop it there and run `tailrace resnapshot` for this table, or "
                        "give this table another name with a rule's target.");
    } else if (strcmp(standing->stream, conn->options->stream) == 0) {
        error_set(err, ERROR_TABLE, "%s in the warehouse already holds %s", standing->relation,
                  standing->source);
        error_hint(err,
                   "Give one of the two tables another name with a rule's target, or add it to "
                   "exclude_tables; then restart the agent.");
    } else {
        error_set(err, ERROR_TABLE, "%s in the warehouse belongs to a table of stream \"%s\"",
                  standing->relation, standing->stream);
        error_hint(err,
                   "Set warehouse.schema = \"{stream}_{db}\" to keep the streams side by side, "
                   "or give the table another name with a rule's target; then restart the "
                   "agent.");
    }
    err->table_id = table_id;
    return false;
}

/* A dropped table's claim lasts only as long as its rows are there. */
static bool check_name(const struct sink_conn *conn, uint32_t table_id,
                       const struct standing *standing, struct error *err)
{
    if (standing->held && !standing->ours && (!standing->dropped || standing->published))
        return refuse_claimed(conn, table_id, standing, err);
    bool resumes = standing->ours && standing->published && !standing->at_old;
    return !standing->occupied || resumes || standing->arrived ||
           claim_refuse_foreign(table_id, standing->relation, err);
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
        err->denied = true;
    }
    PQclear(rows);
    return ok;
}

/* It travels under a third name, as either of its own may be taken in the other schema. */
static bool move_relation(struct sink_conn *conn, uint32_t table_id, struct table_name from,
                          struct table_name to, struct error *err)
{
    struct arena *arena = &conn->scratch;
    const char *relation = names_qualify(arena, from.db, from.table);
    if (!inventory_lock(conn, table_id, relation, err))
        return false;
    const char *passing =
        arena_printf(arena, "_cdc_moved_%016" PRIx64 "_%" PRIu32, conn_stream_hash(conn), table_id);
    pg_send_for(conn->pg, table_id,
                arena_printf(arena, "ALTER TABLE %s RENAME TO %s", relation, passing),
                PG_NO_PARAMS);
    if (strcmp(from.db, to.db) != 0)
        pg_send_for(conn->pg, table_id,
                    arena_printf(arena, "ALTER TABLE %s SET SCHEMA %s",
                                 names_qualify(arena, from.db, passing), names_quote(arena, to.db)),
                    PG_NO_PARAMS);
    pg_send_for(conn->pg, table_id,
                arena_printf(arena, "ALTER TABLE %s RENAME TO %s",
                             names_qualify(arena, to.db, passing), names_quote(arena, to.table)),
                PG_NO_PARAMS);
    conn_set_lock_timeout(conn, NULL);
    return true;
}

/* What is known of the published table stays with it. */
static void store_claim(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                        const struct standing *standing)
{
    struct table_name name = layout->name;
    struct table_name source = layout->schema->name;
    bool moves = standing->at_old || standing->arrived;
    if (standing->stream && (moves || !standing->ours))
        pg_send(conn->pg,
                "DELETE FROM _tailrace.targets WHERE schema_name = $1 AND table_name = $2",
                PG_PARAMS(pg_text(name.db), pg_text(name.table)));
    if (moves)
        pg_send(
            conn->pg,
            "UPDATE _tailrace.targets SET schema_name = $3, table_name = $4"
            " WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id), pg_text(name.db), pg_text(name.table)));
    else if (standing->old.db)
        claim_release(conn, table_id);
    char *substitutes = layout_substitutes(layout);
    pg_send(conn->pg,
            "INSERT INTO _tailrace.targets AS t"
            " (stream, table_id, schema_name, table_name, source_db, source_table, substitutes)"
            " VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (schema_name, table_name) DO UPDATE"
            " SET table_id = $2, source_db = $5, source_table = $6, substitutes = $7",
            PG_PARAMS(conn_stream(conn), pg_int(table_id), pg_text(name.db), pg_text(name.table),
                      pg_text(source.db), pg_text(source.table), pg_text(substitutes)));
    free(substitutes);
}

bool claim_take(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                struct error *err)
{
    struct standing standing;
    conn_lock_setup(conn);
    if (!read_standing(conn, table_id, layout, &standing, err) ||
        !check_name(conn, table_id, &standing, err) ||
        !prepare_schema(conn, table_id, layout->name.db, err) ||
        (standing.at_old && !move_relation(conn, table_id, standing.old, layout->name, err)))
        return false;
    store_claim(conn, table_id, layout, &standing);
    return !standing.at_old || grants_give(conn, table_id, err);
}

bool claim_move(struct sink_conn *conn, uint32_t table_id, const struct claim *claim,
                const struct layout *layout, struct error *err)
{
    const char *relation = names_qualify(&conn->scratch, layout->name.db, layout->name.table);
    return strcmp(relation, claim->relation) == 0 || claim_take(conn, table_id, layout, err);
}

void claim_store_layout(struct sink_conn *conn, uint32_t table_id, const struct layout *layout)
{
    struct table_name source = layout->schema->name;
    char *substitutes = layout_substitutes(layout);
    conn->bytes.size = 0;
    schema_pack(layout->schema, &conn->bytes);
    pg_send(conn->pg,
            "UPDATE _tailrace.targets SET published = $3, substitutes = $4, source_db = $5,"
            " source_table = $6 WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(table_id), pg_binary(buffer_span(&conn->bytes)),
                      pg_text(substitutes), pg_text(source.db), pg_text(source.table)));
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
