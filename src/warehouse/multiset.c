#include "warehouse/multiset.h"

#include "warehouse/clause.h"
#include "warehouse/mode.h"

static void add_counted_changes(struct buffer *sql, const struct layout *layout)
{
    buffer_add_text(sql, "(SELECT ");
    clause_changes(sql, layout);
    buffer_printf(sql, ", unnest($%zu::int8[]) AS _cdc_copies) AS s",
                  clause_common_parameters(layout) + 1);
}

static void add_insert(struct buffer *sql, struct arena *arena, const struct layout *layout,
                       const char *relation)
{
    clause_insert(sql, arena, layout, relation);
    buffer_printf(sql, ", %s FROM ", mode_names(arena, layout, "s."));
}

const char *multiset_add(struct arena *arena, const struct layout *layout, const char *relation)
{
    struct buffer sql = {0};
    add_insert(&sql, arena, layout, relation);
    add_counted_changes(&sql, layout);
    buffer_add_text(&sql, ", generate_series(1, s._cdc_copies)");
    return clause_finish(arena, &sql);
}

static void add_candidates(struct buffer *sql, const struct layout *layout, const char *relation,
                           const char *comparison)
{
    buffer_printf(sql, "SELECT t.ctid FROM %s AS t WHERE ", relation);
    clause_match(sql, layout);
    buffer_add_text(sql, " AND ");
    clause_compare(sql, layout, comparison);
}

/* Rows with the same bits go before those that are only equal, as 0 is to -0. Two scans give that
 * order where a sort would read every copy to delete one. */
const char *multiset_remove(struct arena *arena, const struct layout *layout, const char *relation)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "WITH gone AS (DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT f.ctid FROM ",
                  relation);
    add_counted_changes(&sql, layout);
    buffer_add_text(&sql, ", LATERAL (");
    add_candidates(&sql, layout, relation, "record_image_eq");
    buffer_add_text(&sql, " UNION ALL ");
    add_candidates(&sql, layout, relation, "record_image_ne");
    buffer_printf(&sql,
                  " LIMIT s._cdc_copies) AS f)) RETURNING 1)"
                  " SELECT _tailrace.stale('a row that the source changed is not in the warehouse')"
                  " FROM gone HAVING count(*) < (SELECT sum(n) FROM unnest($%zu::int8[]) AS n)",
                  clause_common_parameters(layout) + 1);
    return clause_finish(arena, &sql);
}

/* A digest of the binary form tells apart what = does not, and keeps wide rows out of the sort. */
static void add_numbered(struct buffer *sql, const struct layout *layout, const char *relation)
{
    buffer_add_text(sql, "(SELECT place, digest, row_number() OVER (PARTITION BY digest) AS n"
                         " FROM (SELECT ctid AS place, sha256(record_send(ROW(");
    clause_columns(sql, layout, "");
    buffer_printf(sql, "))) AS digest FROM %s) AS digests)", relation);
}

/* The places of the copies that `more` has beyond those in `fewer`. No planner's guess can make a
 * full join a nested loop; for an anti-join, a stale count of rows could. */
static void add_excess(struct buffer *sql, const struct layout *layout, const char *more,
                       const char *fewer)
{
    buffer_add_text(sql, "(SELECT a.place FROM ");
    add_numbered(sql, layout, more);
    buffer_add_text(sql, " AS a FULL JOIN ");
    add_numbered(sql, layout, fewer);
    buffer_add_text(sql, " AS b USING (digest, n) WHERE b.place IS NULL)");
}

const char *multiset_surplus(struct arena *arena, const struct layout *layout, const char *relation,
                             const char *shadow)
{
    struct buffer sql = {0};
    add_excess(&sql, layout, relation, shadow);
    return clause_finish(arena, &sql);
}

const char *multiset_delete_surplus(struct arena *arena, const struct layout *layout,
                                    const char *relation, const char *shadow)
{
    return arena_printf(arena, "DELETE FROM %s WHERE ctid IN %s", relation,
                        multiset_surplus(arena, layout, relation, shadow));
}

const char *multiset_insert_missing(struct arena *arena, const struct layout *layout,
                                    const char *relation, const char *shadow, bool every_row)
{
    struct buffer sql = {0};
    buffer_printf(&sql,
                  "WITH renewed AS (UPDATE %s SET (_cdc_op, _cdc_version) ="
                  " (SELECT s._cdc_op, s._cdc_version FROM %s AS s LIMIT 1)%s) ",
                  relation, shadow, every_row ? "" : " WHERE _cdc_version IS NULL");
    add_insert(&sql, arena, layout, relation);
    buffer_printf(&sql, "%s AS s WHERE s.ctid IN ", shadow);
    add_excess(&sql, layout, shadow, relation);
    return clause_finish(arena, &sql);
}

const char *multiset_differs(struct arena *arena, const struct layout *layout, const char *relation,
                             const char *shadow)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT 1 FROM ");
    add_numbered(&sql, layout, relation);
    buffer_add_text(&sql, " AS a FULL JOIN ");
    add_numbered(&sql, layout, shadow);
    buffer_add_text(&sql,
                    " AS b USING (digest, n) WHERE a.place IS NULL OR b.place IS NULL LIMIT 1");
    return clause_finish(arena, &sql);
}
