#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/filter.h"

static void patterns_match_as_documented(void **state)
{
    static const struct {
        struct table_name pattern, name;
        bool matches;
    } cases[] = {
        {{"shop", "orders"}, {"shop", "orders"}, true},
        {{"shop", "orders"}, {"shop", "orders2"}, false},
        {{"shop", "*"}, {"shops", "orders"}, false},
        {{"shop_*", "*s"}, {"shop_", "s.s"}, true},
        {{"shop", "*a*b"}, {"shop", "aabab"}, true},
        {{"shop", "*a*b"}, {"shop", "aababa"}, false},
        {{"shop", "caf?"}, {"shop", "café"}, true},
        {{"shop", "caf?"}, {"shop", "caf"}, false},
        {{"shop", "a_%"}, {"shop", "abc"}, false},
        {{"shop", "[a]\\*"}, {"shop", "[a]\\b"}, true},
        {{"shop", "*"}, {"shop", "_orders_gho"}, false},
        {{"shop", "*"}, {"shop", "_orders_new"}, false},
        {{"shop", "*"}, {"shop", "orders_new"}, true},
        {{"shop", "_orders_new"}, {"shop", "_orders_new"}, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (filter_pattern_matches(cases[i].pattern, cases[i].name, false) != cases[i].matches)
            fail_msg("%s.%s against %s.%s", cases[i].pattern.db, cases[i].pattern.table,
                     cases[i].name.db, cases[i].name.table);
}

static const struct table_name include[] = {{"shop", "*"}, {"crm?", "contacts"}};
static const struct table_name exclude[] = {{"shop", "tmp*"}};
static const struct filter filter = {include, COUNT_OF(include), exclude, COUNT_OF(exclude), NULL};

static void an_exclusion_wins(void **state)
{
    assert_true(filter_matches(&filter, (struct table_name){"crm1", "contacts"}, false));
    assert_false(filter_matches(&filter, (struct table_name){"shop", "tmp1"}, false));
    assert_true(filter_matches_db(&filter, "shop", false));
    assert_false(filter_matches_db(&filter, "crm", false));
}

static void case_is_folded_on_request(void **state)
{
    struct table_name name = {"CRM1", "Contacts"};
    assert_false(filter_matches(&filter, name, false));
    assert_true(filter_matches(&filter, name, true));
    assert_false(filter_matches(&filter, (struct table_name){"shop", "TMP1"}, true));
    assert_true(filter_matches_db(&filter, "SHOP", true));
}

static bool is_sys(const char *db)
{
    return strcmp(db, "sys") == 0;
}

static void a_system_db_must_be_spelled_out(void **state)
{
    struct table_name patterns[] = {{"*", "*"}, {"sys", "named"}};
    struct filter all = {.include = patterns, .include_count = 2};
    assert_true(filter_matches(&all, (struct table_name){"sys", "other"}, false));
    all.is_system_db = is_sys;
    assert_false(filter_matches(&all, (struct table_name){"sys", "other"}, false));
    assert_true(filter_matches(&all, (struct table_name){"sys", "named"}, false));
    all.include_count = 1;
    assert_false(filter_matches_db(&all, "sys", false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_as_documented),
        cmocka_unit_test(an_exclusion_wins),
        cmocka_unit_test(a_system_db_must_be_spelled_out),
        cmocka_unit_test(case_is_folded_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
