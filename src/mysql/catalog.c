#include "mysql/catalog.h"

#include <ctype.h>
#include <stdlib.h>

#include "mysql/binlog/fixed_text.h"
#include "mysql/column_type.h"
#include "mysql/refusal.h"
#include "mysql/show_create.h"

enum table_field {
    FIELD_TABLE_TYPE,
    FIELD_ENGINE,
    FIELD_TABLE_COLLATION,
    FIELD_ROWS,
    FIELD_ROW_BYTES,
};

static const char table_query[] = "SELECT table_type, engine, table_collation, table_rows,"
                                  " avg_row_length FROM information_schema.tables";

enum column_field {
    FIELD_NAME,
    FIELD_BARE_TYPE,
    FIELD_FULL_TYPE,
    FIELD_NULLABLE,
    FIELD_CHARACTERS,
    FIELD_BYTES,
    FIELD_PRECISION,
    FIELD_SCALE,
    FIELD_FRACTION,
    FIELD_CHARSET,
    FIELD_COLLATION,
    FIELD_EXTRA,
};

static const char column_query[] =
    "SELECT column_name, data_type, column_type, is_nullable, character_maximum_length,"
    " character_octet_length, numeric_precision, numeric_scale, datetime_precision,"
    " character_set_name, collation_name, extra"
    " FROM information_schema.columns";

/* Of SHOW INDEX. */
enum index_field {
    FIELD_NOT_UNIQUE = 1,
    FIELD_INDEX = 2,
    FIELD_COLUMN = 4,
    FIELD_DIRECTION = 5,
    FIELD_PREFIX = 7,
    FIELD_METHOD = 10,
    FIELD_VISIBLE = 13, /* on MariaDB, its opposite */
};

/* One reading of one table. */
struct reading {
    struct client *client;
    struct catalog_entry *entry;
    struct schema *schema;
    struct arena arena;
    struct result columns;
    struct result indexes;
};

/* Empty for NULL, and for a field that this server lacks. */
static const char *text_at(const struct result *result, size_t row, size_t field)
{
    const char *text = field < result->column_count ? result_text(result, row, field) : NULL;
    return text ? text : "";
}

static uint64_t number_at(const struct result *result, size_t row, size_t field)
{
    return strtoull(text_at(result, row, field), NULL, 10);
}

static bool is_at(const struct result *result, size_t row, size_t field, const char *text)
{
    return strcmp(text_at(result, row, field), text) == 0;
}

static bool query_table(struct client *client, const char *before, struct table_name name,
                        const char *after, struct arena *arena, struct result *out,
                        struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, before);
    sql_add_table(&sql, name);
    buffer_add_text(&sql, after);
    bool ok = client_query(client, buffer_text(&sql), arena, out, err);
    buffer_free(&sql);
    return ok || refusal_blame_table(client, name, err);
}

/* With both names constant, every server looks up just that table, and by its exact name. */
static bool query_catalog(struct reading *reading, const char *query, const char *order,
                          struct result *out, struct error *err)
{
    struct table_name name = reading->schema->name;
    struct buffer sql = {0};
    buffer_printf(&sql, "%s WHERE table_schema = ", query);
    sql_add_literal(&sql, name.db);
    buffer_add_text(&sql, " AND table_name = ");
    sql_add_literal(&sql, name.table);
    buffer_add_text(&sql, order);
    bool ok = client_query(reading->client, buffer_text(&sql), &reading->arena, out, err);
    buffer_free(&sql);
    if (!ok)
        return refusal_blame_table(reading->client, name, err);
    /* It also hides a table whose grant has just been revoked. */
    return out->row_count || (catalog_hold(reading->client, name, err) &&
                              error_set(err, ERROR_STALE, "the catalog does not list the table"));
}

static char *read_definition(struct client *client, struct table_name name, struct error *err)
{
    struct arena arena = {0};
    struct result result;
    char *definition = NULL;
    if (query_table(client, "SHOW CREATE TABLE ", name, "", &arena, &result, err))
        definition = show_create_stable(result.row_count ? text_at(&result, 0, 1) : "");
    arena_free(&arena);
    return definition;
}

/* These engines keep their rows elsewhere or nowhere, so the rows change without a word in the
 * binlog under the table's own name. */
static bool check_engine(const char *engine, struct error *err)
{
    static const char *const refused[] = {
        "BLACKHOLE", "MRG_MyISAM", "FEDERATED", "CONNECT",
        "SPIDER",    "SPHINX",     "OQGRAPH",   "PERFORMANCE_SCHEMA"};
    for (size_t i = 0; engine && i < COUNT_OF(refused); i++)
        if (strcasecmp(engine, refused[i]) == 0) {
            error_set(err, ERROR_TABLE, "the binlog does not describe the rows of a %s table",
                      engine);
            return error_hint(err, "Add it to exclude_tables, and capture the tables behind it.");
        }
    return true;
}

static bool read_table(struct reading *reading, struct error *err)
{
    struct schema *schema = reading->schema;
    struct result table;
    if (!query_catalog(reading, table_query, "", &table, err))
        return false;
    if (strstr(text_at(&table, 0, FIELD_TABLE_TYPE), "VIEW"))
        return error_set(err, ERROR_MISSING, "it is a view, not a table");
    if (is_at(&table, 0, FIELD_TABLE_TYPE, "SEQUENCE"))
        return error_set(err, ERROR_MISSING, "it is a sequence, not a table");
    if (!is_at(&table, 0, FIELD_TABLE_TYPE, "BASE TABLE")) {
        error_set(err, ERROR_TABLE, "a table of type %s cannot be captured",
                  text_at(&table, 0, FIELD_TABLE_TYPE));
        return error_hint(
            err, "Add it to exclude_tables, or run ALTER TABLE ... DROP SYSTEM VERSIONING.");
    }
    schema->engine = arena_strdup(&schema->arena, result_text(&table, 0, FIELD_ENGINE));
    schema->collation = arena_strdup(&schema->arena, result_text(&table, 0, FIELD_TABLE_COLLATION));
    reading->entry->rows = number_at(&table, 0, FIELD_ROWS);
    reading->entry->row_bytes = number_at(&table, 0, FIELD_ROW_BYTES);
    return check_engine(schema->engine, err);
}

static void fill_sizes(const struct result *columns, size_t row, struct column *column)
{
    const struct fixed_text *fixed = fixed_text_find(column->source_type);
    bool rounded = (column->type == TYPE_FLOAT || column->type == TYPE_DOUBLE) &&
                   strchr(text_at(columns, row, FIELD_FULL_TYPE), '(');
    if (fixed) {
        column->length = fixed->max_characters;
    } else if (column->type == TYPE_DECIMAL || column->type == TYPE_BIT || rounded) {
        column->precision = (uint32_t)number_at(columns, row, FIELD_PRECISION);
        column->scale = (uint32_t)number_at(columns, row, FIELD_SCALE);
    } else if (column->type == TYPE_TEXT || column->type == TYPE_BYTES) {
        bool in_bytes = strstr(column->source_type, "text") != NULL;
        column->length = number_at(columns, row, in_bytes ? FIELD_BYTES : FIELD_CHARACTERS);
    } else if (column->type == TYPE_VECTOR) {
        const char *open = strchr(text_at(columns, row, FIELD_FULL_TYPE), '(');
        column->length = open ? strtoull(open + 1, NULL, 10) : 0;
    } else {
        column->scale = (uint32_t)number_at(columns, row, FIELD_FRACTION);
    }
}

static bool fill_column(const struct result *columns, size_t row, struct arena *arena,
                        struct column *column, struct error *err)
{
    const char *full_type = text_at(columns, row, FIELD_FULL_TYPE);
    const char *charset = text_at(columns, row, FIELD_CHARSET);
    const char *extra = text_at(columns, row, FIELD_EXTRA);
    char *type = arena_strdup(arena, text_at(columns, row, FIELD_BARE_TYPE));
    for (char *letter = type; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    bool has_labels = strcmp(type, "enum") == 0 || strcmp(type, "set") == 0;

    column->name = arena_strdup(arena, text_at(columns, row, FIELD_NAME));
    column->source_type = type;
    column->nullable = is_at(columns, row, FIELD_NULLABLE, "YES");
    column->is_unsigned = !has_labels && strstr(full_type, " unsigned");
    column->is_flag = strcmp(full_type, "tinyint(1)") == 0;
    column->auto_increment = strstr(extra, "auto_increment") != NULL;
    column->generated = strstr(extra, "VIRTUAL GENERATED") || strstr(extra, "STORED GENERATED");
    if (*charset && strcmp(charset, "binary") != 0) {
        column->charset = arena_strdup(arena, strcmp(charset, "utf8") == 0 ? "utf8mb3" : charset);
        column->collation = arena_strdup(arena, text_at(columns, row, FIELD_COLLATION));
    }
    if (!column_type_find(type, column->is_unsigned, &column->type))
        error_set(err, ERROR_TABLE, "column \"%s\" has the unknown type %s", column->name, type);
    else if (has_labels && !show_create_labels(full_type, arena, column))
        error_set(err, ERROR_TABLE, "the catalog garbles the labels of column \"%s\"",
                  column->name);
    else {
        fill_sizes(columns, row, column);
        return true;
    }
    return error_hint(err, "Change the column's type, or add the table to exclude_tables.");
}

static bool read_columns(struct reading *reading, struct error *err)
{
    struct schema *schema = reading->schema;
    if (!query_catalog(reading, column_query, " ORDER BY ordinal_position", &reading->columns, err))
        return false;
    schema->column_count = reading->columns.row_count;
    schema->columns = arena_new(&schema->arena, schema->column_count, sizeof *schema->columns);
    for (size_t i = 0; i < schema->column_count; i++)
        if (!fill_column(&reading->columns, i, &schema->arena, &schema->columns[i], err))
            return false;
    return true;
}

/* The column of one row of SHOW INDEX, or column_count for an expression. */
static size_t column_of_part(const struct reading *reading, size_t row)
{
    size_t column = 0;
    while (column < reading->schema->column_count &&
           !is_at(&reading->indexes, row, FIELD_COLUMN, reading->schema->columns[column].name))
        column++;
    return column;
}

static bool can_be_key(const struct reading *reading, size_t first, size_t count)
{
    const struct result *indexes = &reading->indexes;
    bool primary = is_at(indexes, first, FIELD_INDEX, "PRIMARY");
    for (size_t row = first; row < first + count; row++) {
        size_t column = column_of_part(reading, row);
        if (number_at(indexes, row, FIELD_NOT_UNIQUE) || column == reading->schema->column_count ||
            reading->schema->columns[column].nullable ||
            (!primary && number_at(indexes, row, FIELD_PREFIX)))
            return false;
    }
    return true;
}

static bool is_ordered(const struct reading *reading, size_t row)
{
    const struct result *indexes = &reading->indexes;
    size_t index = column_of_part(reading, row);
    const struct column *column = &reading->schema->columns[index];
    /* The server rounds what a FLOAT(m,d) is compared with. */
    bool rounded = (column->type == TYPE_FLOAT || column->type == TYPE_DOUBLE) && column->precision;
    const char *unusable = client_server(reading->client)->mariadb ? "YES" : "NO";
    return key_range_can_compare(column) && !rounded &&
           !is_at(indexes, row, FIELD_METHOD, "HASH") &&
           !is_at(indexes, row, FIELD_DIRECTION, "") && !number_at(indexes, row, FIELD_PREFIX) &&
           !is_at(indexes, row, FIELD_VISIBLE, unusable);
}

static void set_key(struct reading *reading, size_t first, size_t count)
{
    struct schema *schema = reading->schema;
    struct key_order *order = &reading->entry->order;
    schema->key_name = arena_strdup(&schema->arena, text_at(&reading->indexes, first, FIELD_INDEX));
    schema->key = arena_new(&schema->arena, count, sizeof *schema->key);
    schema->key_count = count;
    *order = (struct key_order){0};
    for (size_t i = 0; i < count; i++) {
        schema->key[i] = column_of_part(reading, first + i);
        if (order->part_count == i && i < KEY_ORDER_MAX_PARTS && is_ordered(reading, first + i))
            order->descending[order->part_count++] =
                is_at(&reading->indexes, first + i, FIELD_DIRECTION, "D");
    }
}

static bool read_indexes(struct reading *reading, struct error *err)
{
    struct schema *schema = reading->schema;
    struct result *indexes = &reading->indexes;
    if (!query_table(reading->client, "SHOW INDEX FROM ", schema->name, "", &reading->arena,
                     indexes, err))
        return false;
    for (size_t first = 0, end = 0; first < indexes->row_count; first = end) {
        const char *name = text_at(indexes, first, FIELD_INDEX);
        for (; end < indexes->row_count && is_at(indexes, end, FIELD_INDEX, name); end++)
            schema->hidden_columns += is_at(indexes, end, FIELD_COLUMN, "");
        /* MariaDB keeps a long UNIQUE as a hidden column of hashes. */
        schema->hidden_columns +=
            client_server(reading->client)->mariadb && is_at(indexes, first, FIELD_METHOD, "HASH");
        if ((!schema->key_count || strcmp(name, "PRIMARY") == 0) &&
            can_be_key(reading, first, end - first))
            set_key(reading, first, end - first);
    }
    return true;
}

static bool read_all(struct reading *reading, struct error *err)
{
    struct catalog_entry *entry = reading->entry;
    if (!read_table(reading, err))
        return false;
    entry->definition = read_definition(reading->client, entry->schema->name, err);
    if (!entry->definition || !read_columns(reading, err) || !read_indexes(reading, err))
        return false;
    show_create_expressions(entry->definition, entry->schema);
    if (show_create_foreign_keys(entry->definition, entry->schema))
        return true;
    error_set(err, ERROR_TABLE, "cannot understand a foreign key in SHOW CREATE TABLE");
    return error_hint(err, "Add the table to exclude_tables, and report its definition as a bug.");
}

bool catalog_prepare(struct client *client, struct error *err)
{
    /* Cached statistics are up to a day old, and refreshing them writes to the server. */
    return client_execute(client,
                          "SET sql_quote_show_create = 1"
                          " /*!80003 , information_schema_stats_expiry = 0 */"
                          " /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */",
                          err);
}

/* HIGH_PRIORITY is for the same reason as in copy_read.c. */
bool catalog_hold(struct client *client, struct table_name name, struct error *err)
{
    struct arena arena = {0};
    struct result none;
    bool ok =
        query_table(client, "SELECT HIGH_PRIORITY * FROM ", name, " LIMIT 0", &arena, &none, err);
    arena_free(&arena);
    return ok;
}

bool catalog_read(struct client *client, struct table_name name, struct catalog_entry *out,
                  struct error *err)
{
    out->schema = schema_new(name);
    if (!client_execute(client, "START TRANSACTION READ ONLY", err))
        return false;
    struct reading reading = {.client = client, .entry = out, .schema = out->schema};
    bool ok = catalog_hold(client, name, err) && read_all(&reading, err);
    arena_free(&reading.arena);
    struct error later;
    return client_execute(client, "ROLLBACK AND NO CHAIN NO RELEASE", ok ? err : &later) && ok;
}

bool catalog_unchanged(struct client *client, const struct catalog_entry *entry, struct error *err)
{
    char *now = read_definition(client, entry->schema->name, err);
    bool ok = now && (strcmp(now, entry->definition) == 0 ||
                      error_set(err, ERROR_STALE, "the table was altered as its copy began"));
    free(now);
    return ok;
}

void catalog_entry_free(struct catalog_entry *entry)
{
    schema_release(entry->schema);
    free(entry->definition);
    *entry = (struct catalog_entry){0};
}
