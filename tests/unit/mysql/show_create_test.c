#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "mysql/show_create.h"

static const char table[] =
    "CREATE TABLE `t` (\n"
    "  `a` int NOT NULL AUTO_INCREMENT COMMENT 'it''s AUTO_INCREMENT=1',\n"
    "  `b\n  CONSTRAINT ``x`` FOREIGN KEY ` int,\n"
    "  `c` int,\n"
    "  CONSTRAINT `f'1` FOREIGN KEY (`c`, `a`) REFERENCES `p``q` (`x`, `y`)"
    " ON DELETE SET NULL ON UPDATE CASCADE,\n"
    "  CONSTRAINT `small` CHECK ((`a` <> _utf8mb4'\\'')),\n"
    "  CONSTRAINT `f2` FOREIGN KEY (`a`) REFERENCES `other`.`p` (`id`) ON DELETE RESTRICT\n"
    ") ENGINE=InnoDB AUTO_INCREMENT=42 DEFAULT CHARSET=utf8mb4";

static struct schema *new_schema(void)
{
    static struct column columns[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};
    struct schema *schema = schema_new((struct table_name){"db", "t"});
    schema->columns = columns;
    schema->column_count = COUNT_OF(columns);
    return schema;
}

static void only_the_counter_is_removed(void **state)
{
    char *stable = show_create_stable(table);
    assert_non_null(strstr(stable, "'it''s AUTO_INCREMENT=1'"));
    assert_non_null(strstr(stable, "ENGINE=InnoDB DEFAULT"));
    free(stable);
}

static void foreign_keys_are_found_outside_quotes(void **state)
{
    struct schema *schema = new_schema();
    assert_true(show_create_foreign_keys(table, schema));
    assert_int_equal(schema->foreign_key_count, 2);
    const struct foreign_key *keys = schema->foreign_keys;
    assert_string_equal(keys[0].name, "f'1");
    assert_true(table_name_equal(keys[0].parent, (struct table_name){"db", "p`q"}));
    assert_int_equal(keys[0].column_count, 2);
    assert_int_equal(keys[0].columns[0], 2);
    assert_string_equal(keys[0].parent_columns[1], "y");
    assert_int_equal(keys[0].on_delete, KEY_ACTION_SET_NULL);
    assert_int_equal(keys[0].on_update, KEY_ACTION_CASCADE);
    assert_true(table_name_equal(keys[1].parent, (struct table_name){"other", "p"}));
    assert_int_equal(keys[1].on_delete, KEY_ACTION_NONE);
    schema_release(schema);
}

static void a_cut_foreign_key_is_refused(void **state)
{
    size_t first = (size_t)(strstr(table, "(`c`, `a`)") - table);
    size_t last = (size_t)(strstr(table, "CASCADE,") - table) + strlen("CASCADE");
    for (size_t size = first; size <= last; size++) {
        struct schema *schema = new_schema();
        char *cut = strndup(table, size);
        assert_false(show_create_foreign_keys(cut, schema));
        free(cut);
        schema_release(schema);
    }
}

static void labels_are_unescaped_or_left_unknown(void **state)
{
    static const char type[] = "enum('it''s, \\\\','n\\0l\\n','','?',x'ff')";
    struct arena arena = {0};
    struct column column = {.charset = "utf8mb4"};
    assert_true(show_create_labels(type, &arena, &column));
    assert_int_equal(column.label_count, 5);
    assert_string_equal((const char *)column.labels[0].bytes, "it's, \\");
    assert_int_equal(column.labels[1].size, 4);
    assert_memory_equal(column.labels[1].bytes, "n\0l\n", 4);
    assert_string_equal((const char *)column.labels[2].bytes, "");
    assert_null(column.labels[3].bytes);
    assert_null(column.labels[4].bytes);

    column.charset = "latin1";
    assert_true(show_create_labels(type, &arena, &column));
    assert_string_equal((const char *)column.labels[3].bytes, "?");

    for (size_t size = 0; size < strlen(type); size++)
        assert_false(show_create_labels(arena_copy(&arena, type, size), &arena, &column));
    arena_free(&arena);
}

static void an_expression_is_whole_or_unknown(void **state)
{
    static const char text[] =
        "CREATE TABLE `t` (\n"
        "  `a` int GENERATED ALWAYS AS ROW START COMMENT ' GENERATED ALWAYS AS (1) STORED',\n"
        "  `b` text GENERATED ALWAYS AS (concat(_latin1'\xe0\\')`',(`é)``` + 1))) VIRTUAL,\n"
        "  `c` int GENERATED ALWAYS AS (`a`) STORED\n"
        ")";
    static const char whole[] = "concat(_latin1'\xef\xbf\xbd\\')`',(`é)``` + 1))";
    for (size_t size = 0; size < sizeof text; size++) {
        struct column columns[] = {
            {.name = "a", .generated = true}, {.name = "b", .generated = true}, {.name = "c"}};
        struct schema *schema = new_schema();
        schema->columns = columns;
        show_create_expressions(arena_copy(&schema->arena, text, size), schema);
        assert_true(!columns[0].expression && !columns[2].expression);
        if (columns[1].expression || size == strlen(text))
            assert_string_equal(columns[1].expression, whole);
        schema_release(schema);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_counter_is_removed),
        cmocka_unit_test(foreign_keys_are_found_outside_quotes),
        cmocka_unit_test(a_cut_foreign_key_is_refused),
        cmocka_unit_test(an_expression_is_whole_or_unknown),
        cmocka_unit_test(labels_are_unescaped_or_left_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
