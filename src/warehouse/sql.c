/* In every statement `t` is the table and `s` is where its rows come from. */
#include "warehouse/sql.h"

#include "warehouse/clause.h"
#include "warehouse/mode.h"
#include "warehouse/multiset.h"
#include "warehouse/types.h"

static void add_update(struct buffer *sql, const struct layout *layout)
{
    buffer_add_text(sql, " THEN UPDATE SET ");
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct layout_column *column = &layout->columns[i];
        if (!column->in_key || types_folds(column->source))
            buffer_printf(sql, "%s = s.%s, ", column->quoted, column->quoted);
    }
    struct mode_column own[MODE_MAX_COLUMNS];
    size_t count = mode_columns(layout, own);
    for (size_t i = 0; i < count; i++)
        buffer_printf(sql, "%s%s = s.%s", i ? ", " : "", own[i].name, own[i].name);
}

static void add_insert(struct buffer *sql, struct arena *arena, const struct layout *layout)
{
    buffer_add_text(sql, " THEN INSERT (");
    clause_columns(sql, layout, "");
    buffer_printf(sql, ", %s) VALUES (", mode_names(arena, layout, ""));
    clause_columns(sql, layout, "s.");
    buffer_printf(sql, ", %s)", mode_names(arena, layout, "s."));
}

/* The free tenth of each page lets updates stay in it, and so skip the indexes. Autovacuum is off
 * until publication, whose lock it would hold up. */
const char *sql_create(struct arena *arena, const struct layout *layout, const char *relation)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "CREATE TABLE %s (", relation);
    for (size_t i = 0; i < layout->column_count; i++)
        buffer_printf(&sql, "%s %s, ", layout->columns[i].quoted, layout->columns[i].type);
    struct mode_column own[MODE_MAX_COLUMNS];
    size_t count = mode_columns(layout, own);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&sql, "%s%s %s", i ? ", " : "", own[i].name, own[i].definition);
    buffer_add_text(&sql, ") WITH (fillfactor = 90, autovacuum_enabled = false)");
    return clause_finish(arena, &sql);
}

const char *sql_add_key(struct arena *arena, const struct layout *layout, const char *relation,
                        const char *key_name)
{
    struct buffer sql = {0};
    if (mode_has_primary_key(layout)) {
        buffer_printf(&sql, "ALTER TABLE %s ADD CONSTRAINT %s PRIMARY KEY (", relation, key_name);
        clause_key(&sql, layout, "");
    } else {
        buffer_printf(&sql, "CREATE INDEX %s ON %s (", key_name, relation);
        (layout->lookup == LOOKUP_PRIMARY_KEY ? clause_key : clause_hash)(&sql, layout, "");
    }
    buffer_add_text(&sql, mode_of(layout) == MODE_HISTORY ? ", _cdc_valid_to)" : ")");
    return clause_finish(arena, &sql);
}

const char *sql_merge(struct arena *arena, const struct layout *layout, const char *relation)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "MERGE INTO %s AS t USING (SELECT ", relation);
    clause_changes(&sql, layout);
    buffer_add_text(&sql, ") AS s ON ");
    clause_match(&sql, layout);
    /* A row that a user wrote has no version, and gives way. */
    buffer_add_text(&sql, " WHEN MATCHED AND s._cdc_version <= t._cdc_version THEN DO NOTHING"
                          " WHEN MATCHED AND s._cdc_op = 'd' THEN DELETE WHEN MATCHED");
    add_update(&sql, layout);
    buffer_add_text(&sql, " WHEN NOT MATCHED AND s._cdc_op <> 'd'");
    add_insert(&sql, arena, layout);
    return clause_finish(arena, &sql);
}

/* `s` has the key under which the row is found, and `p` what it becomes. */
const char *sql_patch(struct arena *arena, const struct layout *layout, const char *relation)
{
    struct buffer sql = {0};
    const struct schema *schema = layout->schema;
    size_t count = layout->column_count;
    buffer_printf(&sql, "UPDATE %s AS t SET ", relation);
    for (size_t i = 0; i < count; i++) {
        const char *name = layout->columns[i].quoted;
        buffer_printf(&sql,
                      "%s = CASE get_byte(p._cdc_absent, %zu) WHEN 0 THEN p.%s ELSE t.%s END, ",
                      name, i, name, name);
    }
    if (mode_has_commit_time(layout))
        buffer_add_text(&sql, "_cdc_committed_at = p._cdc_committed_at, ");
    buffer_add_text(&sql, "_cdc_op = p._cdc_op, _cdc_version = p._cdc_version FROM (SELECT ");
    clause_changes(&sql, layout);
    buffer_printf(&sql, ", unnest($%zu::bytea[]) AS _cdc_absent",
                  clause_common_parameters(layout) + 1);
    for (size_t i = 0; i < schema->key_count; i++) {
        buffer_add_text(&sql, ", ");
        clause_unnest(&sql, &layout->columns[schema->key[i]],
                      clause_common_parameters(layout) + 2 + i);
        buffer_printf(&sql, " AS _cdc_key_%zu", i);
    }
    buffer_add_text(&sql, ") AS p, LATERAL (SELECT ");
    for (size_t i = 0; i < schema->key_count; i++)
        buffer_printf(&sql, "%sp._cdc_key_%zu AS %s", i ? ", " : "", i,
                      layout->columns[schema->key[i]].quoted);
    buffer_add_text(&sql, ") AS s WHERE (p._cdc_version <= t._cdc_version) IS NOT TRUE AND ");
    clause_match(&sql, layout);
    return clause_finish(arena, &sql);
}

const char *sql_end_missing(struct arena *arena, const struct layout *layout, const char *relation,
                            const char *shadow, int64_t version)
{
    if (layout->lookup == LOOKUP_MULTISET)
        return multiset_delete_surplus(arena, layout, relation, shadow);
    struct buffer sql = {0};
    buffer_printf(&sql, "%s WHERE NOT EXISTS (SELECT FROM %s AS s WHERE ",
                  mode_end(arena, layout, relation, NULL, mode_stamp_alone(arena, version)),
                  shadow);
    clause_match(&sql, layout);
    if (mode_of(layout) == MODE_HISTORY) {
        buffer_add_text(&sql, " AND NOT ");
        clause_outdated(&sql, layout);
    }
    buffer_printf(&sql, ")%s", mode_and_live(layout));
    return clause_finish(arena, &sql);
}

/* Of a soft_delete table's rows with one key, a live one stays, or else the last to be deleted. One
 * that was deleted before it had this key cannot stay. */
const char *sql_end_duplicates(struct arena *arena, const struct layout *layout,
                               const char *relation, int64_t version)
{
    struct buffer sql = {0};
    bool soft = mode_of(layout) == MODE_SOFT_DELETE;
    buffer_printf(&sql, "%s WHERE ctid IN (SELECT ctid FROM (SELECT ctid, num_nulls(",
                  soft ? arena_printf(arena, "DELETE FROM %s", relation)
                       : mode_end(arena, layout, relation, NULL, mode_stamp_alone(arena, version)));
    clause_key(&sql, layout, "");
    buffer_add_text(&sql, ") AS nulls, row_number() OVER (PARTITION BY ");
    clause_key(&sql, layout, "");
    buffer_printf(&sql, "%s) AS n FROM %s AS t WHERE true%s) AS ranked WHERE n > 1 OR nulls > 0)",
                  soft ? " ORDER BY _cdc_deleted IS TRUE, _cdc_version DESC" : "", relation,
                  soft ? "" : mode_and_live(layout));
    return clause_finish(arena, &sql);
}

const char *sql_find_duplicate(struct arena *arena, const struct layout *layout,
                               const char *relation)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT 1 FROM %s GROUP BY ", relation);
    clause_key(&sql, layout, "");
    buffer_add_text(&sql, " HAVING count(*) > 1 LIMIT 1");
    return clause_finish(arena, &sql);
}

const char *sql_merge_copy(struct arena *arena, const struct layout *layout, const char *relation,
                           const char *shadow, bool every_row)
{
    if (layout->lookup == LOOKUP_MULTISET)
        return multiset_insert_missing(arena, layout, relation, shadow, every_row);
    struct buffer sql = {0};
    buffer_printf(&sql, "MERGE INTO %s AS t USING %s AS s ON ", relation, shadow);
    if (mode_of(layout) == MODE_HISTORY) {
        clause_match_live(&sql, layout);
    } else {
        clause_match(&sql, layout);
        buffer_add_text(&sql, " WHEN MATCHED");
        if (!every_row) {
            buffer_add_text(&sql, mode_of(layout) == MODE_MIRROR
                                      ? " AND "
                                      : " AND t._cdc_deleted IS NOT FALSE OR ");
            clause_outdated(&sql, layout);
        }
        add_update(&sql, layout);
    }
    buffer_add_text(&sql, " WHEN NOT MATCHED");
    add_insert(&sql, arena, layout);
    return clause_finish(arena, &sql);
}
