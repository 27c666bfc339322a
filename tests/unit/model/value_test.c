#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include <cmocka.h>

#include "base/attributes.h"
#include "model/value.h"

static void every_day_agrees_with_the_c_library(void **state)
{
    const int64_t first = -719162; /* 0001-01-01 */
    const int64_t last = 2932896;  /* 9999-12-31 */
    for (int64_t day = first; day <= last; day++) {
        time_t seconds = day * 86400;
        struct tm parts;
        gmtime_r(&seconds, &parts);
        struct civil_time civil = {parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
        struct value value = value_from_civil(TYPE_DATE, &civil);
        assert_true(value.kind == VALUE_INT && value.integer == day);
    }
}

static void moments_count_microseconds(void **state)
{
    struct civil_time before = {1969, 12, 31, 23, 59, 59, 999999};
    assert_int_equal(value_from_civil(TYPE_DATETIME, &before).integer, -1);
    struct civil_time limit = {2038, 1, 19, 3, 14, 7, 1};
    assert_int_equal(value_from_civil(TYPE_TIMESTAMP, &limit).integer, 2147483647000001);
}

static void days_that_do_not_exist_stay_distinct(void **state)
{
    static const struct civil_time bad[] = {
        {0, 0, 0},    {0, 0, 0, 0, 0, 0, 1}, {0, 0, 0, 1},  {0, 1, 1},     {2024, 0, 1},
        {2024, 1, 0}, {2023, 2, 29},         {1900, 2, 29}, {2024, 2, 30}, {2024, 4, 31},
    };
    struct value values[COUNT_OF(bad)];
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        values[i] = value_from_civil(TYPE_DATETIME, &bad[i]);
        assert_int_equal(values[i].kind, VALUE_BAD_DATE);
        for (size_t j = 0; j < i; j++)
            assert_false(value_equal(&values[i], &values[j]));
    }
    assert_int_equal(values[0].integer, 0);
}

static void equality_is_bit_for_bit(void **state)
{
    const struct value values[] = {
        {.kind = VALUE_NULL},   {.kind = VALUE_ABSENT}, {.kind = VALUE_BAD_DATE},
        value_int(0),           value_int(1),           value_real(0.0),
        value_real(-0.0),       value_real(NAN),        value_bytes(NULL, 0),
        value_bytes("a\0b", 1), value_bytes("a\0b", 3), value_bytes("a\0c", 3),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        for (size_t j = 0; j < COUNT_OF(values); j++)
            assert_int_equal(value_equal(&values[i], &values[j]), i == j);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_day_agrees_with_the_c_library),
        cmocka_unit_test(moments_count_microseconds),
        cmocka_unit_test(days_that_do_not_exist_stay_distinct),
        cmocka_unit_test(equality_is_bit_for_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
