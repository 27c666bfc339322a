/* The suspects, from round to round. Their states are:
 *   open       it is read again in the next round
 *   differs    the difference is established
 *   equal      both sides agreed; it was mended if a difference had been found
 *   unsettled  it changed too often */
#include <stdlib.h>

#include "warehouse/verify_private.h"

#define STREAM_VERSION "(SELECT version FROM _tailrace.streams WHERE stream = $1)"
#define WAS_MENDED "(u.state = 'equal' OR u.state = 'unsettled' AND u.mends > 0)"

enum {
    PAGE_KEYS = 1000,
};

bool audit_count_open(struct sink_audit *audit, uint64_t *open, struct error *err)
{
    int64_t count = 0;
    arena_reset(&audit->conn->scratch);
    bool ok =
        pg_wait(audit->conn->pg, err) &&
        conn_fetch_int(audit->conn, "SELECT count(*) FROM pg_temp.suspects WHERE state = 'open'",
                       PG_NO_PARAMS, &count, err);
    *open = (uint64_t)count;
    return ok;
}

bool audit_suspect(struct sink_audit *audit, uint64_t *open, struct error *err)
{
    if (!audit_flush_rows(audit, err))
        return false;
    audit->judging = true;
    audit_send(audit, PG_NO_PARAMS,
               "INSERT INTO pg_temp.suspects (id, key) SELECT id, min(key) FROM"
               " (SELECT id, min(key) AS key FROM pg_temp.seen GROUP BY id, digest"
               "  HAVING sum(side) <> 0) AS unmatched GROUP BY id ORDER BY 2");
    audit_send(audit, PG_NO_PARAMS, "DROP TABLE pg_temp.seen");
    return audit_count_open(audit, open, err);
}

bool audit_note(struct sink_audit *audit, struct error *err)
{
    audit_send(audit, PG_NO_PARAMS, "TRUNCATE pg_temp.fresh");
    audit_send(audit, PG_NO_PARAMS, "ANALYZE pg_temp.suspects (number, id, state, copies)");
    audit_send(audit, PG_PARAMS(conn_stream(audit->conn)),
               "UPDATE pg_temp.suspects AS old SET copies = now.copies, version = now.version,"
               " digest = now.digest, stream_version = " STREAM_VERSION " FROM (%s) AS now"
               " WHERE now.number = old.number"
               " AND EXISTS (SELECT FROM pg_temp.suspects WHERE copies IS NULL)",
               audit_sql_present(audit, "u.state = 'open' AND u.copies IS NULL", false));
    return pg_wait(audit->conn->pg, err);
}

/* Queues a query whose columns are `before` and then the parts of the key. */
static void send_with_key(struct sink_audit *audit, struct pg_params params, const char *before,
                          const char *after)
{
    struct buffer parts = {0};
    for (size_t i = 0; i < audit->layout->schema->key_count; i++)
        buffer_printf(&parts, ", u.key[%zu]", i + 1);
    audit_send(audit, params, "SELECT %s%s FROM pg_temp.suspects AS u %s", before,
               buffer_text(&parts), after);
    buffer_free(&parts);
}

static void read_key(const struct sink_audit *audit, const PGresult *rows, int row,
                     struct arena *arena, const char **parts)
{
    const struct schema *schema = audit->layout->schema;
    int first = PQnfields(rows) - (int)schema->key_count;
    for (size_t i = 0; i < schema->key_count; i++) {
        const char *text = pg_get_text(rows, row, first + (int)i);
        const struct column *column = &schema->columns[schema->key[i]];
        bool zero_date = text && column->type != TYPE_TEXT && !column->verbatim &&
                         strcmp(text, "-infinity") == 0;
        parts[i] = zero_date ? "0000-00-00" : arena_strdup(arena, text);
    }
}

bool audit_keys(struct sink_audit *audit, struct arena *arena, struct key_page *page,
                struct error *err)
{
    if (!audit_flush_rows(audit, err))
        return false;
    send_with_key(audit, PG_PARAMS(pg_int(page->last), pg_int(PAGE_KEYS)), "u.number",
                  "WHERE u.state = 'open' AND u.number > $1 ORDER BY u.number LIMIT $2");
    PGresult *rows = pg_fetch(audit->conn->pg, err);
    if (!rows)
        return false;
    size_t width = audit->layout->schema->key_count;
    page->count = (size_t)PQntuples(rows);
    page->parts = arena_new(arena, page->count * width, sizeof *page->parts);
    for (size_t i = 0; i < page->count; i++) {
        read_key(audit, rows, (int)i, arena, page->parts + i * width);
        page->last = pg_get_int(rows, (int)i, 0);
    }
    PQclear(rows);
    return true;
}

/* The source was read between two notes, so it is right if it agrees with either. A row with a key
 * gets a new version from every write, and a stream whose version stands has written nothing. */
static const char *sql_findings(struct sink_audit *audit)
{
    return arena_printf(
        &audit->conn->scratch,
        "SELECT now.*, source.*, stream.version AS stream_version,"
        " source_has = now.copies AND (source_has = 0 OR now.unequal = '{}')"
        "  OR (source_has, source_is) IS NOT DISTINCT FROM (u.copies, u.digest) AS agrees,"
        " CASE WHEN (now.copies, now.version, now.digest)"
        "   IS DISTINCT FROM (u.copies, u.version, u.digest)"
        "  OR u.evidence > 0 AND (source_has, source_is)"
        "   IS DISTINCT FROM (u.source_copies, u.source_digest) THEN 0"
        "  WHEN %s AND now.copies > 0 OR stream.version = u.stream_version THEN u.evidence + $2"
        "  ELSE u.evidence + $3 END AS evidence"
        " FROM (%s) AS now JOIN pg_temp.suspects AS u USING (number)"
        " LEFT JOIN pg_temp.fresh AS s ON s.id = u.id, " STREAM_VERSION " AS stream,"
        " LATERAL (SELECT coalesce(s.copies, 0) AS source_has,"
        "  CASE WHEN s.copies > 0 THEN encode(%s, 'hex') END AS source_is OFFSET 0) AS source",
        audit->keyed ? "true" : "false", audit_sql_present(audit, "u.state = 'open'", false),
        audit->keyed ? audit->s.digest : "s.id");
}

bool audit_judge(struct sink_audit *audit, const struct judging *judging, uint64_t *open,
                 struct error *err)
{
    audit_send(audit, PG_NO_PARAMS, "ANALYZE pg_temp.fresh (id)");
    audit_send(
        audit,
        PG_PARAMS(conn_stream(audit->conn), pg_int(judging->proven), pg_int(judging->likely),
                  pg_int(judging->enough), pg_int(judging->max_starts)),
        "WITH f AS MATERIALIZED (SELECT *, NOT agrees AND evidence >= $4 AS differs FROM"
        " (%s OFFSET 0) AS findings) UPDATE pg_temp.suspects AS old SET copies = f.copies,"
        " version = f.version, digest = f.digest, places = f.places,"
        " stream_version = f.stream_version, source_copies = source_has, source_digest = source_is,"
        " evidence = f.evidence, starts = starts + (f.evidence = 0)::int,"
        " state = CASE WHEN agrees THEN 'equal' WHEN differs THEN 'differs'"
        "  WHEN starts + (f.evidence = 0)::int >= $5 THEN 'unsettled' ELSE 'open' END,"
        " found_source = coalesce(found_source, CASE WHEN differs THEN source_has END),"
        " found_sink = coalesce(found_sink, CASE WHEN differs THEN f.copies END),"
        " found_columns = coalesce(found_columns, CASE WHEN differs THEN f.unequal END)"
        " FROM f WHERE f.number = old.number",
        sql_findings(audit));
    return audit_count_open(audit, open, err);
}

static bool read_tally(struct sink_audit *audit, struct tally *tally, struct error *err)
{
    audit_send(audit, PG_NO_PARAMS,
               "SELECT sum(greatest(found_source - found_sink, 0))::int8,"
               " sum(greatest(found_sink - found_source, 0))::int8,"
               " count(*) FILTER (WHERE found_source = found_sink),"
               " (sum(greatest(abs(found_source - found_sink), 1))"
               "  FILTER (WHERE found_source IS NOT NULL AND " WAS_MENDED "))::int8,"
               " count(*) FILTER (WHERE found_source IS NULL AND state = 'unsettled')"
               " FROM pg_temp.suspects AS u");
    PGresult *rows = pg_fetch(audit->conn->pg, err);
    if (!rows)
        return false;
    uint64_t *fields[] = {&tally->missing, &tally->extra, &tally->changed, &tally->mended,
                          &tally->unsettled};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = (uint64_t)pg_get_int(rows, 0, (int)i);
    PQclear(rows);
    return true;
}

static void read_difference(const struct sink_audit *audit, const PGresult *rows, int row,
                            struct arena *arena, struct difference *out)
{
    const struct schema *schema = audit->layout->schema;
    out->source_copies = (uint64_t)pg_get_int(rows, row, 0);
    out->sink_copies = (uint64_t)pg_get_int(rows, row, 1);
    out->mended = pg_get_int(rows, row, 2);
    if (!audit->keyed)
        return;
    out->key = arena_new(arena, schema->key_count, sizeof *out->key);
    read_key(audit, rows, row, arena, out->key);
    if (out->source_copies != out->sink_copies)
        return;
    out->columns = arena_new(arena, schema->column_count, sizeof *out->columns);
    char *end = NULL;
    for (const char *list = pg_get_text(rows, row, 3); *list; list = end)
        out->columns[out->column_count++] = schema->columns[strtoul(list, &end, 10)].name;
}

bool audit_report(struct sink_audit *audit, size_t limit, struct arena *arena, struct tally *tally,
                  struct difference **differences, size_t *count, struct error *err)
{
    if (!read_tally(audit, tally, err))
        return false;
    send_with_key(audit, PG_PARAMS(pg_int((int64_t)limit)),
                  "found_source, found_sink, " WAS_MENDED ", array_to_string(found_columns, ' ')",
                  arena_printf(arena, "WHERE found_source IS NOT NULL ORDER BY 3, %s LIMIT $1",
                               audit->u_order));
    PGresult *rows = pg_fetch(audit->conn->pg, err);
    if (!rows)
        return false;
    *count = (size_t)PQntuples(rows);
    *differences = arena_new(arena, *count, sizeof **differences);
    for (size_t i = 0; i < *count; i++)
        read_difference(audit, rows, (int)i, arena, &(*differences)[i]);
    PQclear(rows);
    return true;
}
