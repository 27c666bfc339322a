#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "config/patterns.h"
#include "model/filter.h"

static void lists_are_split_and_unquoted(void **state)
{
    static const struct table_name expected[] = {
        {"shop", "*"}, {"crm", "caf\xc3\xa9?"}, {"a.b", "c, `d` "}, {"x", "100%$'\""}};
    struct arena arena = {0};
    struct patterns list = {0};
    struct error err;
    assert_true(patterns_parse(
        &arena, " shop.* ,crm.caf\xc3\xa9?,, `a.b`.`c, ``d`` `\r\nx.100%$'\",", &list, &err));
    assert_int_equal(list.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_true(table_name_equal(list.items[i], expected[i]));
        assert_true(patterns_parse(&arena, filter_spell(&arena, expected[i]), &list, &err));
        assert_true(table_name_equal(list.items[list.count - 1], expected[i]));
    }
    arena_free(&arena);
}

static void long_lists_keep_their_order(void **state)
{
    struct arena arena = {0};
    struct patterns list = {0};
    struct error err;
    for (int i = 0; i < 5000; i++)
        assert_true(patterns_parse(&arena, arena_printf(&arena, "db.t%d", i), &list, &err));
    for (int i = 0; i < 5000; i++)
        assert_string_equal(list.items[i].table, arena_printf(&arena, "t%d", i));
    arena_free(&arena);
}

static void malformed_patterns_are_refused(void **state)
{
    static const char *const texts[] = {"shop",    "*",    "shop.",  ".t",   "a.b.c",
                                        "a.b c.d", "a.`b", "a.`b``", "a.``", "a.`b`c"};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct patterns list = {0};
        struct error err;
        assert_false(patterns_parse(&arena, texts[i], &list, &err));
        assert_non_null(strstr(err.message, texts[i]));
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_split_and_unquoted),
        cmocka_unit_test(long_lists_keep_their_order),
        cmocka_unit_test(malformed_patterns_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
