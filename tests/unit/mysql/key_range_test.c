#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "mysql/key_range.h"

static struct column columns[] = {
    {.name = "n", .type = TYPE_INT32, .source_type = "int"},
    {.name = "t`", .type = TYPE_TEXT, .source_type = "varchar", .charset = "latin1"},
    {.name = "e", .type = TYPE_TEXT, .source_type = "enum", .label_count = 2},
    {.name = "f", .type = TYPE_FLOAT, .source_type = "float"},
    {.name = "d", .type = TYPE_DATE, .source_type = "date"},
};
static size_t key[] = {0, 1, 2, 3, 4};
static struct error err;

static struct schema keyed_from(size_t first)
{
    return (struct schema){.name = {"db", "t"},
                           .columns = columns,
                           .column_count = COUNT_OF(columns),
                           .key = key + first,
                           .key_count = COUNT_OF(key) - first,
                           .key_name = "PRIMARY"};
}

static void assert_condition(size_t first, const char *lower, const char *upper, const char *wanted)
{
    struct schema schema = keyed_from(first);
    struct buffer sql = {0};
    assert_true(key_range_add_from(&sql, &schema, (struct key_range){lower, upper}, &err));
    assert_string_equal(strstr(buffer_text(&sql), " WHERE ") + strlen(" WHERE "), wanted);
    buffer_free(&sql);
}

static void a_bound_belongs_to_the_range_below_it(void **state)
{
    assert_condition(0, "a-1", "a5", "(`n` > -1) AND (`n` <= 5)");
    assert_condition(0, "a1,dE9", NULL, "(`n` > 1 OR `n` = 1 AND `t``` < _latin1 x'E9')");
    assert_condition(0, NULL, "a1,d", "(`n` < 1 OR `n` = 1 AND `t``` >= _latin1 x'')");
}

static void each_type_has_its_literal(void **state)
{
    assert_condition(2, "a2", "a1", "(FALSE) AND (`e` IN (0,1))");
    assert_condition(3, "a0.5", "a1e30", "(`f` > 0.5e0) AND (`f` <= 1e30)");
    assert_condition(4, "a0000-00-00", NULL, "(`d` > '0000-00-00')");
}

static void a_damaged_bound_is_refused(void **state)
{
    static const char *const bounds[] = {
        "",     "1",     "a",       "a1,",      "a1 OR 1",       "a1-1",
        "a--1", "a1,aE", "a1,a'--", "a1,a,a-1", "a1,a,a1,a1,a'", "a1,a,a1,a1,a1,a1",
    };
    struct schema schema = keyed_from(0);
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        struct buffer sql = {0};
        assert_false(key_range_add_from(&sql, &schema, (struct key_range){bounds[i], NULL}, &err));
        assert_int_equal(err.kind, ERROR_STALE);
        buffer_free(&sql);
    }
}

static void the_stored_form_is_fixed(void **state)
{
    struct key_order order = {2, {false, true}};
    struct span parts[] = {{(const uint8_t *)"42", 2}, {(const uint8_t *)"6F6B", 4}};
    char *bound = key_range_bound(&order, parts);
    assert_string_equal(bound, "a42,d6F6B");
    free(bound);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bound_belongs_to_the_range_below_it),
        cmocka_unit_test(each_type_has_its_literal),
        cmocka_unit_test(a_damaged_bound_is_refused),
        cmocka_unit_test(the_stored_form_is_fixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
