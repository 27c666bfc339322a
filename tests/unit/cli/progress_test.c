#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/progress.h"

static void the_bar_fits_the_terminal(void **state)
{
    static const struct table_name name = {"shop", "a\n\xe6\xb3\xa8\xe6\x96\x87"};
    static const struct progress progress = {.tables_left = 3,
                                             .tables_done = 1,
                                             .rows_done = 1500000,
                                             .rows_expected = 6000000,
                                             .elapsed_ms = 30000,
                                             .current = &name};
    static const struct {
        size_t columns;
        const char *line;
    } cases[] = {
        {120, "[###............] 25%, 1/4 tables, 1.5M rows, 50k rows/s, 1m 31s left  "
              "shop.a\\x0a\xe6\xb3\xa8\xe6\x96\x87"},
        {80, "[##........] 25%, 1/4 tables, 1.5M rows, 50k rows/s, 1m 31s left  "
             "shop.a\\x0a\xe6\xb3\xa8"},
        {61, "[#.....] 25%, 1/4 tables, 1.5M rows, 50k rows/s, 1m 31s left"},
        {16, "25%, 1/4 tables"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer line = {0};
        progress_draw(&progress, cases[i].columns, &line);
        assert_string_equal(buffer_text(&line), cases[i].line);
        buffer_free(&line);
    }
}

static void there_is_no_rate_before_the_first_row(void **state)
{
    struct buffer line = {0};
    progress_draw(&(struct progress){.tables_left = 1}, 80, &line);
    assert_string_equal(buffer_text(&line), "[..........] 0%, 0/1 tables, 0 rows");
    buffer_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bar_fits_the_terminal),
        cmocka_unit_test(there_is_no_rate_before_the_first_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
