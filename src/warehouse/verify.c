/* Opening a table's audit, and taking stock of its rows. */
#include "warehouse/verify.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "warehouse/claim.h"
#include "warehouse/verify_private.h"

enum {
    SURVEY_BLOCKS = 1024,
};

/* `copies` to `places` are the last note of the sink's rows, `stream_version` is the checkpoint's
 * at that note, and `found_*` describe the difference as it was first established. */
static const char SUSPECTS_SQL[] =
    "CREATE TEMP TABLE suspects (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
    " id bytea UNIQUE, key text[], state text DEFAULT 'open',"
    " copies bigint, version bigint, digest text, places tid[], stream_version bigint,"
    " source_copies bigint, source_digest text,"
    " evidence bigint DEFAULT 0, starts bigint DEFAULT 0, mends bigint DEFAULT 0,"
    " found_source bigint, found_sink bigint, found_columns int[])";

static void audit_close(struct sink_audit *audit)
{
    if (!audit)
        return;
    layout_free(audit->layout);
    layout_free(audit->published);
    buffer_free(&audit->lines);
    arena_free(&audit->arena);
    free(audit);
}

static const char *type_in(const PGresult *columns, const char *name)
{
    for (int i = 0; i < PQntuples(columns); i++)
        if (strcmp(pg_get_text(columns, i, 0), name) == 0)
            return pg_get_text(columns, i, 1);
    return NULL;
}

/* A column that a user added, or that was kept after its drop, is not among the published. */
static void list_mismatches(const struct sink_audit *audit, const PGresult *columns,
                            struct buffer *out)
{
    for (size_t i = 0; i < audit->layout->column_count; i++) {
        const struct layout_column *column = &audit->layout->columns[i];
        const char *type = type_in(columns, column->name);
        if (!type)
            buffer_printf(out, "; %s is missing", column->quoted);
        else if (strcmp(type, column->type) != 0)
            buffer_printf(out, "; %s is %s instead of %s", column->quoted, type, column->type);
        else if (!layout_find(audit->published, column->name))
            buffer_printf(out, "; the stream does not know of %s", column->quoted);
    }
    for (size_t i = 0; i < audit->published->column_count; i++)
        if (!layout_find(audit->layout, audit->published->columns[i].name))
            buffer_printf(out, "; the source has no %s", audit->published->columns[i].quoted);
}

static bool check_columns(struct sink_audit *audit, struct error *err)
{
    audit_send(audit, PG_PARAMS(pg_text(audit->relation)),
               "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute"
               " WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped");
    PGresult *columns = pg_fetch(audit->conn->pg, err);
    if (!columns)
        return false;
    struct buffer mismatches = {0};
    list_mismatches(audit, columns, &mismatches);
    PQclear(columns);
    bool ok = mismatches.size == 0;
    if (!ok) {
        error_set(err, ERROR_TABLE, "the columns of %s differ from the source's: %s",
                  audit->relation, buffer_text(&mismatches) + strlen("; "));
        error_hint(err, "Run `tailrace resnapshot` for the table.");
    }
    buffer_free(&mismatches);
    return ok;
}

static bool find_table(struct sink_audit *audit, struct error *err)
{
    struct claim claim;
    if (!claim_read(audit->conn, audit->table_id, &audit->arena, &claim, err))
        return false;
    audit->relation = claim.relation;
    audit->published = claim.published;
    if (claim.published)
        return check_columns(audit, err);
    error_set(err, ERROR_TABLE, "%s was dropped or renamed in the warehouse", claim.relation);
    return error_hint(err, "Run `tailrace resnapshot` for the table.");
}

static bool create_tables(struct sink_audit *audit, struct error *err)
{
    struct pg *pg = audit->conn->pg;
    struct buffer columns = {0};
    for (size_t i = 0; i < audit->layout->column_count; i++)
        buffer_printf(&columns, "%sc%zu %s", i ? ", " : "", i, audit->layout->columns[i].type);
    pg_send(pg, "SET plan_cache_mode = force_custom_plan", PG_NO_PARAMS);
    pg_send(pg, "DISCARD TEMP", PG_NO_PARAMS);
    pg_send(pg, SUSPECTS_SQL, PG_NO_PARAMS);
    pg_send(pg, "CREATE TEMP TABLE seen (id bytea, digest bytea, side int, key text[])",
            PG_NO_PARAMS);
    audit_send(audit, PG_NO_PARAMS, "CREATE TEMP TABLE staged (%s)", buffer_text(&columns));
    audit_send(audit, PG_NO_PARAMS,
               "CREATE TEMP TABLE fresh (id bytea PRIMARY KEY, copies bigint, %s)",
               buffer_text(&columns));
    buffer_free(&columns);
    return conn_wait(audit->conn, err);
}

static struct sink_audit *audit_open(struct sink_conn *conn, uint32_t table_id,
                                     struct schema *schema, double share, struct error *err)
{
    struct sink_audit *audit = mem_new(1, sizeof *audit);
    audit->conn = conn;
    audit->table_id = table_id;
    audit->layout = layout_new(schema);
    audit->share = share;
    audit->keyed = schema->key_count > 0;
    audit_build_sql(audit);
    if (find_table(audit, err) && create_tables(audit, err))
        return audit;
    audit_close(audit);
    return NULL;
}

/* A small table has too few blocks to draw from. */
static const char *next_part(struct sink_audit *audit, int64_t blocks, bool *done)
{
    struct arena *arena = &audit->conn->scratch;
    int64_t first = audit->next_block;
    audit->next_block += SURVEY_BLOCKS;
    *done = audit->share < 1 || audit->next_block >= blocks;
    if (audit->share < 1)
        return arena_printf(arena, "TABLESAMPLE %s (%.17g) WHERE true",
                            blocks > SURVEY_BLOCKS ? "SYSTEM" : "BERNOULLI", 100 * audit->share);
    return arena_printf(arena, "WHERE t.ctid >= '(%" PRId64 ",0)' AND t.ctid < '(%" PRId64 ",0)'",
                        first, audit->next_block);
}

/* By blocks, so that no snapshot or lock lasts. A row that moves meanwhile is missed or met twice,
 * and so becomes a suspect. */
static bool audit_survey(struct sink_audit *audit, uint64_t *rows, bool *done, struct error *err)
{
    struct pg *pg = audit->conn->pg;
    audit_send(audit, PG_PARAMS(pg_text(audit->relation)),
               "SELECT pg_relation_size($1::text::regclass) / current_setting('block_size')::int");
    PGresult *result = pg_fetch(pg, err);
    if (!result)
        return false;
    int64_t blocks = pg_get_int(result, 0, 0);
    PQclear(result);
    audit_send(audit, PG_NO_PARAMS,
               "WITH added AS (INSERT INTO pg_temp.seen SELECT %s, %s, -1, %s FROM %s AS t %s%s"
               " RETURNING 1) SELECT count(*),"
               " (SELECT pg_relation_filenode(t.tableoid)::int8 FROM %s AS t LIMIT 1) FROM added",
               audit->t.id, audit->keyed ? audit->t.digest : "NULL", audit->t.key, audit->relation,
               next_part(audit, blocks, done), mode_and_live(audit->published), audit->relation);
    arena_reset(&audit->conn->scratch);
    if (!(result = pg_fetch(pg, err)))
        return false;
    *rows = (uint64_t)pg_get_int(result, 0, 0);
    int64_t file = pg_get_int(result, 0, 1);
    PQclear(result);
    if (file && audit->file && file != audit->file)
        return error_set(err, ERROR_STALE, "%s was rewritten while it was read", audit->relation);
    audit->file = file;
    return true;
}

const struct sink_audit_ops warehouse_audit_ops = {
    .open = audit_open,
    .close = audit_close,
    .survey = audit_survey,
    .add_row = audit_add_row,
    .end_rows = audit_flush_rows,
    .suspect = audit_suspect,
    .note = audit_note,
    .keys = audit_keys,
    .judge = audit_judge,
    .mend = audit_mend,
    .report = audit_report,
};
