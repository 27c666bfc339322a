#include "warehouse/erasure_rows.h"

#include "warehouse/clause.h"
#include "warehouse/difference.h"
#include "warehouse/shadow.h"
#include "warehouse/types.h"

/* The rows `t` of a relation that equal the row `s`. All is in the scratch arena. */
struct search {
    const char *relation;
    const char *row;
    const char *condition;
    const char *is_current;
    struct pg_params params;
};

static bool encode_match(const struct layout *layout, const struct row_match *match,
                         struct arena *arena, struct pg_params *out, struct error *err)
{
    struct pg_param *params = arena_new(arena, match->count, sizeof *params);
    struct buffer field = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < match->count; i++) {
        /* As a table of its own, so that a key's column is encoded as one. */
        struct layout only = {.columns = &layout->columns[match->columns[i]], .column_count = 1};
        field.size = 0;
        ok = encode_row(&only, &match->values[i], &(struct replacements){0}, &field, err) ||
             error_set(err, ERROR_USAGE, "the value given for column \"%s\" does not fit it",
                       only.columns->source->name);
        if (ok && encode_read_be32(field.bytes) != ENCODE_NULL)
            params[i] = pg_binary(
                (struct span){arena_copy(arena, field.bytes + 4, field.size - 4), field.size - 4});
    }
    buffer_free(&field);
    *out = (struct pg_params){params, match->count};
    return ok;
}

/* Parked changes and the journal are searched by a native value's text, which only PostgreSQL can
 * tell from its other spellings. */
static bool check_spelling(struct sink_erasure *erasure, const struct column *column,
                           struct pg_param given, struct error *err)
{
    struct sink_conn *conn = erasure->conn;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT $1::text = ");
    types_add_encoded(&sql, column, types_parameter(&conn->scratch, column, 1));
    pg_send_once(conn->pg, erasure->table_id, clause_finish(&conn->scratch, &sql),
                 PG_PARAMS(given));
    bool same;
    if (!pg_fetch_bool(conn->pg, &same, err) && err->kind != ERROR_TABLE)
        return false;
    if (same)
        return true;
    error_set(err, ERROR_USAGE,
              "the value given for column \"%s\" is not as PostgreSQL prints one of type %s",
              column->name, column->native_type);
    return error_hint(err, "Write it as `tailrace tail` or psql shows it, with times in UTC.");
}

static bool plan_search(struct sink_erasure *erasure, enum holding holding,
                        const struct row_match *match, struct search *out, struct error *err)
{
    static const char *const IS_CURRENT[] = {
        [MODE_MIRROR] = "true",
        [MODE_SOFT_DELETE] = "t._cdc_deleted IS NOT TRUE",
        [MODE_HISTORY] = "t._cdc_valid_to IS NULL",
    };
    struct arena *arena = &erasure->conn->scratch;
    struct layout *layout = layout_new(match->schema);
    struct buffer row = {0};
    struct buffer condition = {0};
    for (size_t i = 0; i < match->count; i++) {
        const struct layout_column *column = &layout->columns[match->columns[i]];
        buffer_printf(&row, "%s%s AS %s", i ? ", " : "SELECT ",
                      types_parameter(arena, column->source, i + 1), column->quoted);
        if (!match->is_key)
            buffer_printf(&condition,
                          column->source->type == TYPE_NATIVE /* which may have no equality */
                              ? "%srecord_image_eq(ROW(t.%s), ROW(s.%s))"
                              : "%st.%s = s.%s",
                          i ? " AND " : "", column->quoted, column->quoted);
    }
    if (match->is_key)
        clause_match(&condition, layout);
    bool in_copy = holding == HOLDING_COPY;
    *out = (struct search){
        .relation = in_copy ? shadow_relation(erasure->conn, erasure->scene.table->epoch)
                            : erasure->scene.target,
        .row = clause_finish(arena, &row),
        .condition = clause_finish(arena, &condition),
        .is_current = IS_CURRENT[in_copy ? MODE_MIRROR : match->schema->presentation.mode],
    };
    bool ok = encode_match(layout, match, arena, &out->params, err);
    for (size_t i = 0; ok && i < match->count; i++) {
        const struct column *column = &match->schema->columns[match->columns[i]];
        ok = column->type != TYPE_NATIVE ||
             check_spelling(erasure, column, out->params.items[i], err);
    }
    layout_free(layout);
    return ok;
}

static PGresult *fetch(struct sink_erasure *erasure, const struct search *search, const char *sql,
                       struct error *err)
{
    pg_send_once(erasure->conn->pg, erasure->table_id, sql, search->params);
    return pg_fetch(erasure->conn->pg, err);
}

static bool count_rows(struct sink_erasure *erasure, const struct search *search, const char *which,
                       uint64_t *count, struct error *err)
{
    PGresult *rows = fetch(erasure, search,
                           arena_printf(&erasure->conn->scratch,
                                        "SELECT count(*) FROM %s AS t, (%s) AS s WHERE %s AND %s",
                                        search->relation, search->row, search->condition, which),
                           err);
    if (!rows)
        return false;
    *count = (uint64_t)pg_get_int(rows, 0, 0);
    PQclear(rows);
    return true;
}

static bool delete_rows(struct sink_erasure *erasure, const struct search *search,
                        const char *which, struct erased_rows *out, struct error *err)
{
    const char *sql =
        arena_printf(&erasure->conn->scratch,
                     "WITH gone AS (DELETE FROM %s AS t USING (%s) AS s WHERE %s AND %s"
                     " RETURNING %s AS is_current) SELECT count(*) FILTER (WHERE is_current),"
                     " count(*) FILTER (WHERE NOT is_current) FROM gone",
                     search->relation, search->row, search->condition, which, search->is_current);
    PGresult *rows = fetch(erasure, search, sql, err);
    if (!rows)
        return false;
    *out = (struct erased_rows){(uint64_t)pg_get_int(rows, 0, 0), (uint64_t)pg_get_int(rows, 0, 1)};
    PQclear(rows);
    return true;
}

bool erasure_count_current(struct sink_erasure *erasure, enum holding holding,
                           const struct row_match *match, uint64_t *count, struct error *err)
{
    struct search search;
    return plan_search(erasure, holding, match, &search, err) &&
           count_rows(erasure, &search, search.is_current, count, err);
}

static bool erase_from_difference(struct sink_erasure *erasure, struct search search,
                                  struct error *err)
{
    uint64_t epoch = erasure->scene.table->epoch;
    bool exists = false;
    search.relation = shadow_difference(erasure->conn, epoch);
    return difference_exists(erasure->conn, epoch, &exists, err) &&
           (!exists || delete_rows(erasure, &search, "true", &(struct erased_rows){0}, err));
}

bool erasure_erase(struct sink_erasure *erasure, enum holding holding,
                   const struct row_match *match, bool only_past, struct erased_rows *out,
                   struct error *err)
{
    struct search search;
    if (!plan_search(erasure, holding, match, &search, err))
        return false;
    const char *which =
        only_past ? arena_printf(&erasure->conn->scratch, "NOT (%s)", search.is_current) : "true";
    if (!delete_rows(erasure, &search, which, out, err))
        return false;
    if (holding == HOLDING_COPY)
        return only_past || erase_from_difference(erasure, search, err);
    uint64_t left = 0;
    if (!count_rows(erasure, &search, which, &left, err))
        return false;
    if (!left)
        return true;
    error_set(err, ERROR_TABLE, "a trigger or policy keeps the row in %s", search.relation);
    return error_hint(err, "Disable it in the warehouse, and run forget again.");
}
