#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "config/units.h"

static void amounts_are_read_and_written(void **state)
{
    static const struct {
        enum quantity quantity;
        const char *text;
        int64_t amount;
        const char *shown;
    } cases[] = {
        {QUANTITY_DURATION, "0", 0, "0s"},
        {QUANTITY_DURATION, "250ms", 250, "250ms"},
        {QUANTITY_DURATION, " 30 S ", 30000, "30s"},
        {QUANTITY_DURATION, "1.5s", 1500, "1500ms"},
        {QUANTITY_DURATION, "1m 30s", 90000, "90s"},
        {QUANTITY_DURATION, "120 minutes", 7200000, "2h"},
        {QUANTITY_DURATION, "7d", 604800000, "7d"},
        {QUANTITY_SIZE, "32mb", 32 << 20, "32MB"},
        {QUANTITY_SIZE, "0.5 GiB", 512 << 20, "512MB"},
        {QUANTITY_SIZE, "1000B", 1000, "1000B"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        int64_t amount = -1;
        assert_true(units_parse(cases[i].quantity, cases[i].text, &amount, &err));
        assert_int_equal(amount, cases[i].amount);
        assert_string_equal(units_format(&arena, cases[i].quantity, amount), cases[i].shown);
    }
    arena_free(&arena);
}

static void other_text_is_refused(void **state)
{
    static const char *const texts[] = {"",
                                        "30",
                                        "s",
                                        "-1s",
                                        "1e3s",
                                        "0x10s",
                                        "1,5s",
                                        "5MB",
                                        "1m30",
                                        "inf",
                                        "99999999999999999999999d"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err;
        int64_t amount = 0;
        assert_false(units_parse(QUANTITY_DURATION, texts[i], &amount, &err));
        assert_int_equal(err.kind, ERROR_USAGE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_are_read_and_written),
        cmocka_unit_test(other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
