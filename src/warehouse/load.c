#include "warehouse/load.h"

#include <stdlib.h>

#include "base/log.h"
#include "model/rule.h"
#include "warehouse/cascade_index.h"
#include "warehouse/claim.h"
#include "warehouse/difference.h"
#include "warehouse/election.h"
#include "warehouse/line.h"
#include "warehouse/mode.h"
#include "warehouse/shadow.h"
#include "warehouse/sql.h"

enum {
    MAX_COLUMNS = 1600, /* PostgreSQL's */
    SEND_BYTES = 64 * 1024,
};

/* The signature, no flags and no extension. */
static const char COPY_HEADER[19] = "PGCOPY\n\377\r\n";

static size_t count_columns(const struct layout *layout)
{
    struct mode_column own[MODE_MAX_COLUMNS];
    return layout->column_count + mode_columns(layout, own);
}

static bool check_storable(const struct layout *layout, struct error *err)
{
    size_t count = layout->column_count;
    if (count_columns(layout) > MAX_COLUMNS) {
        error_set(err, ERROR_TABLE, "the table has %zu columns, and PostgreSQL has room for %zu",
                  count, MAX_COLUMNS - (count_columns(layout) - count));
        return error_hint(
            err, "Exclude some columns with a rule, or leave the table out of the stream.");
    }
    if (layout->lookup == LOOKUP_MULTISET && mode_of(layout) != MODE_MIRROR) {
        error_set(err, ERROR_TABLE, "the table has no key, which mode \"%s\" needs",
                  table_mode_names[mode_of(layout)]);
        error_detail(err, "Without one, nothing tells which row a change belongs to.");
        return error_hint(err, "Add a primary key at the source, or give the table a rule with "
                               "mode = \"mirror\".");
    }
    return true;
}

static void start_load(struct sink_conn *conn, uint32_t table_id, uint64_t epoch,
                       const struct copy *copy)
{
    layout_free(conn->load.layout);
    conn->load = (struct load){.layout = layout_new(copy->schema),
                               .table_id = table_id,
                               .epoch = epoch,
                               .version = copy->version};
    conn->load.field_count = count_columns(conn->load.layout);
}

static bool create_shadow(struct sink_conn *conn, struct error *err)
{
    const struct load *load = &conn->load;
    int64_t created = 0;
    if (!conn_fetch_int(
            conn,
            "INSERT INTO _tailrace.copies VALUES ($1, $2, $3)"
            " ON CONFLICT DO NOTHING RETURNING 1",
            PG_PARAMS(conn_stream(conn), pg_int((int64_t)load->epoch), pg_int(load->table_id)),
            &created, err))
        return false;
    if (!created)
        return true;
    pg_send_for(conn->pg, load->table_id,
                sql_create(&conn->scratch, load->layout, shadow_relation(conn, load->epoch)),
                PG_NO_PARAMS);
    struct table_name name = load->layout->schema->name;
    char *substitutes = layout_substitutes(load->layout);
    if (substitutes)
        log_info("%s.%s: %s", name.db, name.table, substitutes);
    free(substitutes);
    return true;
}

static bool list_ranges(struct sink_conn *conn, struct arena *arena, struct loaded_range **ranges,
                        size_t *count, struct error *err)
{
    pg_send(conn->pg,
            "SELECT number, lower_key, upper_key, row_count, seen FROM _tailrace.ranges"
            " WHERE stream = $1 AND epoch = $2 ORDER BY number",
            PG_PARAMS(conn_stream(conn), pg_int((int64_t)conn->load.epoch)));
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    *count = (size_t)PQntuples(rows);
    *ranges = arena_new(arena, *count, sizeof **ranges);
    for (int i = 0; i < PQntuples(rows); i++)
        (*ranges)[i] = (struct loaded_range){
            .number = (uint64_t)pg_get_int(rows, i, 0),
            .range.lower = arena_strdup(arena, pg_get_text(rows, i, 1)),
            .range.upper = arena_strdup(arena, pg_get_text(rows, i, 2)),
            .rows = (uint64_t)pg_get_int(rows, i, 3),
            .seen = arena_strdup(arena, pg_get_text(rows, i, 4)),
        };
    PQclear(rows);
    return true;
}

bool load_open(struct sink_conn *conn, uint32_t table_id, uint64_t epoch, const struct copy *copy,
               struct arena *arena, struct loaded_range **ranges, size_t *range_count,
               struct error *err)
{
    start_load(conn, table_id, epoch, copy);
    if (!check_storable(conn->load.layout, err)) {
        err->table_id = table_id;
        return false;
    }
    return election_begin_load(conn, err) && claim_take(conn, table_id, conn->load.layout, err) &&
           create_shadow(conn, err) && list_ranges(conn, arena, ranges, range_count, err) &&
           conn_commit(conn, err);
}

/* Opens a transaction on a copy that load_open has made room for. */
static bool join_load(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                      struct error *err)
{
    int64_t table_id = 0;
    if (!election_begin_load(conn, err) ||
        !conn_fetch_int(conn,
                        "SELECT table_id FROM _tailrace.copies WHERE stream = $1 AND epoch = $2",
                        PG_PARAMS(conn_stream(conn), pg_int((int64_t)epoch)), &table_id, err))
        return false;
    if (!table_id)
        return error_set(err, ERROR_STALE, "the copy's rows are gone from the warehouse");
    start_load(conn, (uint32_t)table_id, epoch, copy);
    return true;
}

bool load_begin(struct sink_conn *conn, uint64_t epoch, const struct copy *copy, struct error *err)
{
    if (!join_load(conn, epoch, copy, err))
        return false;
    conn->bytes.size = 0;
    bool as_text = conn->load.layout->has_native;
    if (!as_text)
        buffer_add(&conn->bytes, COPY_HEADER, sizeof COPY_HEADER);
    const char *sql = arena_printf(&conn->scratch, "COPY %s FROM STDIN (FORMAT %s)",
                                   shadow_relation(conn, epoch), as_text ? "text" : "binary");
    return pg_copy_begin(conn->pg, conn->load.table_id, sql, err) || conn_advise(err);
}

static bool send_rows(struct sink_conn *conn, struct error *err)
{
    bool ok = pg_copy_write(conn->pg, buffer_span(&conn->bytes), err);
    buffer_clear(&conn->bytes, (size_t)4 * SEND_BYTES);
    return ok;
}

static bool add_binary_row(struct load *load, const struct value *row, struct buffer *out,
                           struct error *err)
{
    buffer_add_be(out, load->field_count, 2);
    if (!encode_row(load->layout, row, &load->replaced, out, err))
        return false;
    encode_op('r', out);
    encode_version(load->version, out);
    if (!mode_is_plain(load->layout))
        mode_encode_copied(load->layout, load->version, out);
    return true;
}

bool load_row(struct sink_conn *conn, const struct value *row, struct error *err)
{
    struct load *load = &conn->load;
    bool added = load->layout->has_native
                     ? line_add(load->layout, row, load->version, &conn->bytes, err)
                     : add_binary_row(load, row, &conn->bytes, err);
    if (!added) {
        err->table_id = load->table_id;
        return false;
    }
    return conn->bytes.size < SEND_BYTES || send_rows(conn, err);
}

bool load_end(struct sink_conn *conn, const struct loaded_range *range, struct error *err)
{
    const struct load *load = &conn->load;
    if (!load->layout->has_native)
        buffer_add_be(&conn->bytes, UINT16_MAX, 2);
    if (!send_rows(conn, err) || !pg_copy_end(conn->pg, err))
        return conn_advise(err);
    pg_send(conn->pg, "INSERT INTO _tailrace.ranges VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            PG_PARAMS(conn_stream(conn), pg_int((int64_t)load->epoch),
                      pg_int((int64_t)range->number), pg_text(range->range.lower),
                      pg_text(range->range.upper), pg_int((int64_t)range->rows),
                      pg_int((int64_t)load->replaced.nuls), pg_int((int64_t)load->replaced.dates),
                      pg_text(range->seen)));
    if (conn_commit(conn, err))
        return true;
    if (pg_failed_with(conn->pg, "23505"))
        error_set(err, ERROR_RETRY, "another loader has stored the same range of the copy");
    return false;
}

static bool explain_duplicate(struct error *err)
{
    error_detail(err, "Two of the source's keys are equal once they are converted to Unicode "
                      "and U+0000 is replaced by U+2400.");
    return error_hint(err, "Change one of them, then run `tailrace resnapshot` for the table.");
}

/* Does for a plain index what building a primary key does. */
static bool check_unique(struct sink_conn *conn, const char *shadow, struct error *err)
{
    const struct load *load = &conn->load;
    int64_t found = 0;
    if (!conn_fetch_int(conn, sql_find_duplicate(&conn->scratch, load->layout, shadow),
                        PG_NO_PARAMS, &found, err))
        return false;
    if (!found)
        return true;
    error_set(err, ERROR_TABLE, "two copied rows have the same key");
    err->table_id = load->table_id;
    return explain_duplicate(err);
}

bool load_finish(struct sink_conn *conn, uint64_t epoch, const struct copy *copy, struct error *err)
{
    if (!join_load(conn, epoch, copy, err))
        return false;
    const struct load *load = &conn->load;
    struct arena *arena = &conn->scratch;
    const char *shadow = shadow_relation(conn, epoch);
    int64_t keyed = 0;
    pg_send_for(conn->pg, load->table_id, arena_printf(arena, "LOCK TABLE %s", shadow),
                PG_NO_PARAMS);
    if (!conn_fetch_int(conn, "SELECT 1 FROM pg_index WHERE indrelid = $1::text::regclass",
                        PG_PARAMS(pg_text(shadow)), &keyed, err))
        return false;
    if (!keyed) {
        if (copy->schema->key_count && !mode_has_primary_key(load->layout) &&
            !check_unique(conn, shadow, err))
            return false;
        if (!cascade_index_sync(conn, load->table_id, shadow, load->layout, err))
            return false;
        pg_send_for(conn->pg, load->table_id,
                    sql_add_key(arena, load->layout, shadow, shadow_key_name(conn, epoch, copy)),
                    PG_NO_PARAMS);
        pg_send_for(conn->pg, load->table_id, arena_printf(arena, "ANALYZE %s", shadow),
                    PG_NO_PARAMS);
    }
    if ((keyed || difference_store(conn, err)) && conn_commit(conn, err))
        return true;
    if (pg_failed_with(conn->pg, "23505"))
        explain_duplicate(err);
    return false;
}
