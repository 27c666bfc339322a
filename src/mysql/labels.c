#include "mysql/labels.h"

#include <inttypes.h>
#include <stdlib.h>

#include "mysql/ancestry.h"
#include "mysql/refusal.h"

enum {
    CODE_QUERY_TIMEOUT = 3024,
};

static bool is_set(const struct column *column)
{
    return strcmp(column->source_type, "set") == 0;
}

static size_t count_unknown(const struct column *column)
{
    size_t count = 0;
    for (size_t i = 0; i < column->label_count; i++)
        count += !column->labels[i].bytes;
    return count;
}

bool labels_all_known(const struct schema *schema)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (count_unknown(&schema->columns[i]))
            return false;
    return true;
}

/* The number and the text of one row's value that has an unknown label. */
static void add_search(struct buffer *sql, const struct schema *schema, const struct column *column,
                       int64_t limit_ms)
{
    struct buffer quoted = {0};
    buffer_add_quoted(&quoted, column->name, '`');
    const char *name = buffer_text(&quoted);
    buffer_printf(sql,
                  "SELECT /*+ MAX_EXECUTION_TIME(%" PRId64 ") */ CAST(%s AS UNSIGNED),"
                  " CONVERT(%s USING utf8mb4) FROM ",
                  limit_ms, name, name);
    sql_add_table(sql, schema->name);
    buffer_printf(sql, " WHERE %s %s", name, is_set(column) ? "&" : "IN");
    const char *separator = " (";
    for (size_t i = 0; i < column->label_count; i++) {
        if (column->labels[i].bytes)
            continue;
        buffer_printf(sql, "%s%" PRIu64, separator, is_set(column) ? UINT64_C(1) << i : i + 1);
        separator = is_set(column) ? "|" : ",";
    }
    buffer_add_text(sql, ") LIMIT 1");
    buffer_free(&quoted);
}

static void learn(struct arena *arena, struct span *label, const uint8_t *bytes, size_t size)
{
    if (!label->bytes)
        *label = (struct span){arena_copy(arena, bytes, size), size};
}

/* From the end, because the server puts no comma after an empty first member. */
static void learn_members(struct arena *arena, struct column *column, uint64_t bits,
                          struct span text)
{
    for (size_t i = column->label_count; i-- > 0;) {
        if (!(bits >> i & 1))
            continue;
        size_t start = text.size;
        while (start > 0 && text.bytes[start - 1] != ',')
            start--;
        learn(arena, &column->labels[i], text.bytes + start, text.size - start);
        text.size = start ? start - 1 : 0;
    }
}

static bool search(struct client *client, struct schema *schema, struct column *column,
                   int64_t limit_ms, struct error *err)
{
    struct buffer sql = {0};
    struct arena arena = {0};
    struct result found;
    add_search(&sql, schema, column, limit_ms);
    bool ok = client_query(client, buffer_text(&sql), &arena, &found, err);
    if (ok && found.row_count && found.cells[0].bytes && found.cells[1].bytes) {
        uint64_t number = strtoull(result_text(&found, 0, 0), NULL, 10);
        struct span text = found.cells[1];
        if (is_set(column))
            learn_members(&schema->arena, column, number, text);
        else if (number >= 1 && number <= column->label_count)
            learn(&schema->arena, &column->labels[number - 1], text.bytes, text.size);
    }
    buffer_free(&sql);
    arena_free(&arena);
    return ok || client_errno(client) == CODE_QUERY_TIMEOUT ||
           refusal_blame_table(client, schema->name, err);
}

bool labels_look_up(struct client *client, struct schema *schema, int64_t limit_ms,
                    struct error *err)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        struct column *column = &schema->columns[i];
        size_t before = SIZE_MAX;
        for (size_t left; (left = count_unknown(column)) && left < before; before = left)
            if (!search(client, schema, column, limit_ms, err))
                return false;
    }
    return true;
}

bool labels_schemas_agree(const struct schema *a, const struct schema *b)
{
    struct schema *merged = ancestry_bare_copy(a);
    struct schema *bare = ancestry_bare_copy(b);
    for (size_t i = 0; i < a->column_count && i < b->column_count; i++) {
        struct column *column = &merged->columns[i];
        const struct column *other = &b->columns[i];
        for (size_t j = 0; j < column->label_count && j < other->label_count; j++)
            if (!column->labels[j].bytes || !other->labels[j].bytes)
                column->labels[j] = other->labels[j];
    }
    bool equal = schema_equal(merged, bare);
    schema_release(bare);
    schema_release(merged);
    return equal;
}
