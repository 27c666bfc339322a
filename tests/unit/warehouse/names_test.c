#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "warehouse/names.h"

static struct arena arena;

static void ordinary_names_are_kept(void **state)
{
    const char *names[] = {"Order \"x\"; --",
                           "XMIN",
                           "oid",
                           "pg_class",
                           "_cdc",
                           "t_20240101",
                           "123456789012345678901234567890123456789012345678901234567890123"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(names_map(&arena, NAME_COLUMN, names[i]), names[i]);
    assert_string_equal(names_map(&arena, NAME_TABLE, "xmin"), "xmin");
    assert_string_equal(names_map(&arena, NAME_SCHEMA, "public"), "public");
}

/* Published tables depend on these very letters. */
static void substitutes_are_stable(void **state)
{
    assert_string_equal(names_map(&arena, NAME_COLUMN, "xmin"), "xmin_cdccf31ddf4");
    assert_string_equal(names_map(&arena, NAME_COLUMN, "_cdc_op"), "x_cdc_op_cdcbc112d55");
    assert_string_equal(names_map(&arena, NAME_SCHEMA, "pg_app"), "xpg_app_cdcd01bb077");
    assert_string_equal(names_map(&arena, NAME_SCHEMA, "_tailrace"), "_tailrace_cdcbbf6fa96");
}

static void no_name_takes_the_substitute_of_another(void **state)
{
    const char *substitute = names_map(&arena, NAME_COLUMN, "ctid");
    assert_string_not_equal(names_map(&arena, NAME_COLUMN, substitute), substitute);
}

static void long_names_are_cut_between_characters_and_stay_apart(void **state)
{
    const char *a = names_map(&arena, NAME_TABLE, "éééééééééééééééééééééééééééééééé1");
    const char *b = names_map(&arena, NAME_TABLE, "éééééééééééééééééééééééééééééééé2");
    assert_int_equal(strlen(a), 62);
    assert_memory_equal(a + 48, "é_cdc", 6);
    assert_string_not_equal(a, b);
}

static void dropped_columns_fit_and_can_be_told_apart(void **state)
{
    const char *name = "123456789012345678901234567890123456789012345678901234567890";
    assert_string_equal(names_dropped(&arena, "note", 1), "_cdc_dropped_note");
    assert_string_equal(names_dropped(&arena, "note", 2), "_cdc_dropped_note_2");
    assert_int_equal(strlen(names_dropped(&arena, name, 1)), 63);
    assert_string_equal(names_dropped(&arena, name, 12) + 60, "_12");
}

static void quotes_are_doubled(void **state)
{
    assert_string_equal(names_qualify(&arena, "a.b", "c\"%s"), "\"a.b\".\"c\"\"%s\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_names_are_kept),
        cmocka_unit_test(substitutes_are_stable),
        cmocka_unit_test(no_name_takes_the_substitute_of_another),
        cmocka_unit_test(long_names_are_cut_between_characters_and_stay_apart),
        cmocka_unit_test(dropped_columns_fit_and_can_be_told_apart),
        cmocka_unit_test(quotes_are_doubled),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
