#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "output/kafka/topic.h"

static const char *name_of(const char *pattern, const char *db, const char *table)
{
    static char text[256];
    struct buffer name = {0};
    topic_name(pattern, "shop", (struct table_name){db, table}, &name);
    assert_in_range(name.size, 1, 249);
    memcpy(text, buffer_text(&name), name.size + 1);
    buffer_free(&name);
    return text;
}

static void fills_the_pattern(void **state)
{
    assert_string_equal(name_of(NULL, "app", "Order_lines-2"), "shop.app.Order_lines-2");
    assert_string_equal(name_of("cdc-{table}_{db}{db}", "app", "t"), "cdc-t_appapp");
    assert_string_equal(name_of("all", "app", "t"), "all");
}

static void keeps_changed_names_distinct(void **state)
{
    assert_string_equal(name_of(NULL, "a.b", "c"), "shop.a_b-382de01b.c");
    assert_string_equal(name_of(NULL, "a", "b.c"), "shop.a.b_c-e69683df");
    assert_string_equal(name_of("{table}", "a", "注文"), "__-5b6ee742");
    assert_string_equal(name_of("{table}", "a", "{db}"), "_db_-17a9e1af");
}

static void shortens_long_names(void **state)
{
    char table[301] = "";
    char first[256];
    memset(table, 'x', sizeof table - 1);
    memcpy(first, name_of(NULL, "app", table), sizeof first);
    table[299] = 'y';
    assert_int_equal(strlen(first), 249);
    assert_string_not_equal(name_of(NULL, "app", table), first);
}

static void refuses_bad_patterns(void **state)
{
    static const char *const bad[] = {"", ".", "..", "a b", "{schema}", "{table", "é", "{db}/t"};
    struct error err;
    assert_true(topic_validate(NULL, &err));
    assert_true(topic_validate("cdc.{stream}{db}-{table}_1", &err));
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_false(topic_validate(bad[i], &err));
        assert_int_equal(err.kind, ERROR_USAGE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_the_pattern),
        cmocka_unit_test(keeps_changed_names_distinct),
        cmocka_unit_test(shortens_long_names),
        cmocka_unit_test(refuses_bad_patterns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
