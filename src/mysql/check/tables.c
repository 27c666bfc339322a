#include "mysql/check/tables.h"

#include "model/filter.h"
#include "model/show.h"
#include "mysql/check/grants.h"

static struct name_list new_list(struct exam *exam, size_t capacity)
{
    return (struct name_list){arena_new(&exam->arena, capacity + 1, sizeof(struct table_name)), 0};
}

static void list_add(struct name_list *list, struct table_name name)
{
    list->names[list->count++] = name;
}

static struct table_name row_name(const struct result *rows, size_t row)
{
    return (struct table_name){result_text(rows, row, 0), result_text(rows, row, 1)};
}

static bool is_wanted(const struct exam *exam, struct table_name name)
{
    return filter_matches(&exam->options->filter, name, exam->server->fold_case);
}

/* The rows of `before` IN (the list's databases) `after`. */
static struct result query_dbs(struct exam *exam, const char *name, const char *before,
                               struct name_list dbs, const char *after)
{
    if (!dbs.count)
        return (struct result){0};
    struct buffer sql = {0};
    buffer_printf(&sql, "%s IN ", before);
    for (size_t i = 0; i < dbs.count; i++) {
        buffer_add_text(&sql, i ? ", " : "(");
        sql_add_literal(&sql, dbs.names[i].db);
    }
    buffer_printf(&sql, ") %s", after);
    struct result rows = exam_query(exam, name, buffer_text(&sql));
    buffer_free(&sql);
    return rows;
}

/* Letter case is ignored, so that a near miss can be suggested. */
static struct name_list dbs_that_matter(struct exam *exam)
{
    struct result rows =
        exam_query(exam, "tables", "SELECT schema_name FROM information_schema.schemata");
    struct filter included = exam->options->filter;
    included.exclude_count = 0;
    struct name_list dbs = new_list(exam, rows.row_count);
    for (size_t row = 0; row < rows.row_count; row++)
        if (filter_matches_db(&included, result_text(&rows, row, 0), true))
            list_add(&dbs, (struct table_name){result_text(&rows, row, 0), "*"});
    return dbs;
}

static void note_db(struct exam *exam, struct map *seen, struct table_name name)
{
    if (!map_put(seen, name.db, strlen(name.db), exam))
        list_add(&exam->dbs, name);
}

static void load_dbs(struct exam *exam, struct name_list visible)
{
    const struct filter *filter = &exam->options->filter;
    struct map seen = {0};
    exam->dbs = new_list(exam, exam->wanted.count + filter->include_count);
    for (size_t i = 0; i < exam->wanted.count; i++)
        note_db(exam, &seen, exam->wanted.names[i]);
    /* A database that a pattern names counts before its first table is made. */
    for (size_t i = 0; i < filter->include_count; i++) {
        struct table_name pattern = filter->include[i];
        const struct table_name *db =
            name_list_find(visible, (struct table_name){pattern.db, "*"}, exam->server->fold_case);
        if (db && !filter_has_wildcard(pattern.db) && is_wanted(exam, pattern))
            note_db(exam, &seen, (struct table_name){db->db, pattern.table});
    }
    map_free(&seen, NULL);
}

void tables_load(struct exam *exam)
{
    struct name_list dbs = dbs_that_matter(exam);
    struct result rows = query_dbs(exam, "tables",
                                   "SELECT table_schema, table_name, table_type "
                                   "FROM information_schema.tables WHERE table_schema",
                                   dbs, "");
    exam->tables = new_list(exam, rows.row_count);
    exam->views = new_list(exam, rows.row_count);
    exam->wanted = new_list(exam, rows.row_count);
    exam->readable = new_list(exam, rows.row_count);
    for (size_t row = 0; row < rows.row_count; row++) {
        struct table_name name = row_name(&rows, row);
        bool is_view = strstr(result_text(&rows, row, 2), "VIEW");
        if (strcmp(result_text(&rows, row, 2), "SEQUENCE") == 0)
            continue;
        list_add(is_view ? &exam->views : &exam->tables, name);
        if (!is_view && is_wanted(exam, name))
            list_add(&exam->wanted, name);
    }
    load_dbs(exam, dbs);
}

static void explain_miss(struct exam *exam, struct table_name pattern)
{
    const char *text = filter_spell(&exam->arena, pattern);
    struct advice near = advice_on_miss(&exam->arena, pattern, exam->tables, exam->views,
                                        exam->server->fold_case, "binlog");
    if (near.detail) {
        exam_warn(exam, "tables", near.fix, "%s", near.detail);
        return;
    }
    const char *grant = filter_has_wildcard(pattern.db) ? NULL : grants_select_fix(exam, pattern);
    if (!grant)
        exam_warn(exam, "tables",
                  exam_text(exam, "Correct \"%s\" in tables, or create the table.", text),
                  "\"%s\" matches no table that %s can see. One that appears later is captured.",
                  text, exam->account);
    else if (exam->wanted.count)
        exam_warn(exam, "tables", grant,
                  "\"%s\" matches no table. Either the name is wrong, or the table is invisible "
                  "because %s lacks SELECT on it.",
                  text, exam->account);
    else
        exam_fail(exam, "grant_select", grant,
                  "%s lacks SELECT on %s, so that matches no table and there is nothing to "
                  "capture. The name may also be wrong.",
                  exam->account, text);
}

void tables_check_patterns(struct exam *exam)
{
    const struct filter *filter = &exam->options->filter;
    bool all_match = true;
    for (size_t i = 0; i < filter->include_count; i++) {
        if (name_list_find(exam->wanted, filter->include[i], exam->server->fold_case))
            continue;
        explain_miss(exam, filter->include[i]);
        all_match = false;
    }
    if (all_match && exam->wanted.count)
        exam_pass(exam, "tables", "The patterns match %zu table%s.", exam->wanted.count,
                  show_plural(exam->wanted.count));
}

/* False if the server did not answer. Grouping is by bytes, because 5.7 compares these names
 * without letter case. */
static bool load_keyed(struct exam *exam, struct map *keyed)
{
    exam_try(exam, "/*!80030 SET show_gipk_in_create_table_and_information_schema = ON */", NULL);
    struct result rows =
        query_dbs(exam, "table_keys",
                  "SELECT CAST(table_schema AS BINARY) AS d, CAST(table_name AS BINARY) AS t "
                  "FROM information_schema.statistics WHERE non_unique = 0 AND table_schema",
                  exam->dbs,
                  "GROUP BY d, t, index_name HAVING SUM(nullable = 'YES' OR column_name IS NULL OR "
                  "(sub_part IS NOT NULL AND index_name <> 'PRIMARY')) = 0");
    struct buffer key = {0};
    for (size_t row = 0; row < rows.row_count; row++) {
        table_name_key(row_name(&rows, row), &key);
        map_put(keyed, key.bytes, key.size, exam);
    }
    buffer_free(&key);
    return rows.column_count > 0;
}

/* An invisible column leaves SELECT * and INSERT without a column list as they were. */
static const char *key_fix(struct exam *exam, struct table_name name)
{
    return exam_text(exam,
                     "ALTER TABLE %s ADD COLUMN my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT "
                     "%sPRIMARY KEY;",
                     exam_quote_table(exam, name),
                     exam->server->version >= 80023 ? "INVISIBLE " : "");
}

void tables_check_keys(struct exam *exam)
{
    struct map keyed = {0};
    struct buffer key = {0};
    struct culprits keyless = {0};
    if (!load_keyed(exam, &keyed))
        return;
    for (size_t i = 0; i < exam->readable.count; i++) {
        struct table_name name = exam->readable.names[i];
        table_name_key(name, &key);
        if (!map_get(&keyed, key.bytes, key.size))
            culprits_add(&exam->arena, &keyless, name, key_fix(exam, name));
    }
    if (keyless.count)
        exam_warn(
            exam, "table_keys", buffer_text(&keyless.fixes),
            "No primary key, and no unique index of whole NOT NULL columns: %s. Such a table is "
            "captured, but its changes apply more slowly, and its copy is read in one piece from "
            "an "
            "exact start, which takes a brief lock. If it is partitioned, add the partitioning "
            "columns to the new key.",
            keyless.names);
    else if (exam->readable.count)
        exam_pass(exam, "table_keys", "Every table has a key.");
    culprits_free(&keyless);
    buffer_free(&key);
    map_free(&keyed, NULL);
}
