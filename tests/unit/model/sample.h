/* A definition that sets every stored field. */
#pragma once

#include "model/schema.h"

static inline struct schema *sample_schema(void)
{
    static struct span labels[] = {
        {(const uint8_t *)"a\0b", 3}, {(const uint8_t *)"", 0}, {NULL, 0}};
    static const struct column columns[] = {
        {"total", TYPE_DECIMAL, 65, 30, .source_type = "decimal", .is_unsigned = true},
        {"note", TYPE_TEXT, .length = UINT32_MAX, .nullable = true, .source_type = "longtext",
         .generated = true},
        {"kind", TYPE_TEXT, .source_type = "enum", .charset = "latin1", .collation = "latin1_bin",
         .labels = labels, .label_count = COUNT_OF(labels)},
    };
    static size_t key[] = {2, 0};
    static const char *parent_columns[] = {"a", "b"};
    static struct foreign_key foreign_key = {
        "fk", {"crm", "parent"}, key, parent_columns, 2, KEY_ACTION_CASCADE, KEY_ACTION_SET_NULL};

    struct schema *schema = schema_new((struct table_name){"shop", "or\"ders🌊"});
    schema->columns = arena_copy(&schema->arena, columns, sizeof columns);
    schema->column_count = COUNT_OF(columns);
    schema->key = key;
    schema->key_count = COUNT_OF(key);
    schema->foreign_keys = &foreign_key;
    schema->foreign_key_count = 1;
    schema->key_name = "PRIMARY";
    schema->collation = "utf8mb4_bin";
    schema->engine = "InnoDB";
    schema->hidden_columns = 1;
    return schema;
}
