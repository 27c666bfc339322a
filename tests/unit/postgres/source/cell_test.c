#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "base/mem.h"
#include "model/native.h"
#include "model/value_text.h"
#include "postgres/source/cell.h"

static struct arena arena;
static struct error err;

static struct column column_of(uint32_t oid, int32_t modifier, bool is_array)
{
    struct column column = {.name = "c"};
    pgs_cell_column(oid, modifier, is_array, &arena, &column);
    return column;
}

static void expect_native(uint32_t oid, int32_t modifier, bool is_array, const char *name)
{
    struct column column = column_of(oid, modifier, is_array);
    assert_int_equal(column.type, TYPE_NATIVE);
    assert_string_equal(column.native_type, name);
    assert_non_null(native_find(name));
}

static void types_keep_their_modifiers(void **state)
{
    expect_native(1042, 7, false, "character(3)");
    expect_native(1042, -1, false, "bpchar");
    expect_native(1560, -1, true, "bit varying[]");
    expect_native(1266, 0, false, "time(0) with time zone");
    expect_native(1700, (5 << 16 | 2) + 4, true, "numeric(5,2)[]");
    expect_native(70000, 12, true, "text[]");
    assert_int_equal(column_of(70000, 12, false).type, TYPE_TEXT);
    assert_int_equal(column_of(70000, 12, false).length, 0);
    assert_int_equal(column_of(1043, 34, false).length, 30);
    assert_int_equal(column_of(1700, (5 << 16 | 2) + 4, false).precision, 5);
    assert_int_equal(column_of(1700, (3 << 16 | 0x7fe) + 4, false).precision, 0);
    assert_null(native_find("uuid; SELECT 1"));
    assert_null(native_find("bit(3"));
}

/* From memory of just that size, so that a sanitizer sees a read past it. */
static bool decodes(enum type type, const char *text, size_t size, struct buffer *printed)
{
    uint8_t *exact = mem_new(size ? size : 1, 1);
    memcpy(exact, text, size);
    struct value value;
    struct column column = {.name = "c", .type = type};
    printed->size = 0;
    bool ok = pgs_cell_decode(&column, (struct span){exact, size}, &arena, &value, &err) &&
              value_text_add(printed, type, &value);
    free(exact);
    return ok;
}

static const struct {
    enum type type;
    const char *good[6];
    const char *bad[4];
} CASES[] = {
    {TYPE_BOOLEAN, {"t", "f"}, {"", "true"}},
    {TYPE_INT16, {"-32768", "32767"}, {"32768", "-", "1 "}},
    {TYPE_INT64, {"-9223372036854775808"}, {"9223372036854775808", "18446744073709551616"}},
    {TYPE_FLOAT, {"0.1", "NaN", "-Infinity", "-0"}, {"", "1x"}},
    {TYPE_DOUBLE, {"0.30000000000000004", "Infinity"}, {"1e"}},
    {TYPE_DECIMAL, {"-1.50", "0", "NaN", "-Infinity"}, {"1.", ".5", "-NaN", "1e3"}},
    {TYPE_BYTES, {"\\x", "\\x00ff"}, {"\\x0", "\\xgg", "00"}},
    {TYPE_DATE,
     {"4714-11-24 BC", "0001-02-29 BC", "5874897-12-31", "infinity", "-infinity"},
     {"2023-02-29", "0000-01-01", "5874898-01-01", "01.02.2024"}},
    {TYPE_DATETIME,
     {"1969-12-31 23:59:59.5", "294276-12-31 23:59:59.999999", "infinity"},
     {"2024-01-01", "2024-01-01 24:00:00", "2024-01-01 00:00:00+00"}},
    {TYPE_TIMESTAMP, {"0044-03-15 12:00:00+00 BC", "-infinity"}, {"2024-01-01 00:00:00+01"}},
};

static void values_print_as_they_were_read(void **state)
{
    struct buffer printed = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (const char *const *text = CASES[i].good; *text; text++) {
            for (size_t size = 0; size < strlen(*text); size++)
                assert_true(decodes(CASES[i].type, *text, size, &printed) ||
                            err.kind == ERROR_STALE);
            assert_true(decodes(CASES[i].type, *text, strlen(*text), &printed));
            assert_string_equal(buffer_text(&printed), *text);
        }
        for (size_t j = 0; j < COUNT_OF(CASES[i].bad) && CASES[i].bad[j]; j++) {
            assert_false(
                decodes(CASES[i].type, CASES[i].bad[j], strlen(CASES[i].bad[j]), &printed));
            assert_int_equal(err.kind, ERROR_STALE);
        }
    }
    buffer_free(&printed);
}

static void a_time_is_never_taken_for_infinity(void **state)
{
    struct buffer printed = {0};
    const char *text = "294247-01-10 04:00:54.775807";
    assert_false(decodes(TYPE_DATETIME, text, strlen(text), &printed));
    assert_int_equal(err.kind, ERROR_TABLE);
    buffer_free(&printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_keep_their_modifiers),
        cmocka_unit_test(values_print_as_they_were_read),
        cmocka_unit_test(a_time_is_never_taken_for_infinity),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
