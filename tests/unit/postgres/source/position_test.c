#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/mem.h"
#include "postgres/source/position.h"

static void the_largest_position_comes_back(void **state)
{
    struct pgs_position largest = {UINT64_MAX, UINT32_MAX, UINT64_MAX, UINT64_MAX - 1};
    struct pgs_text text = pgs_anchored_text(&largest, (struct pgs_anchor){UINT64_MAX, UINT64_MAX});
    struct pgs_position read;
    struct error err;
    (void)state;
    assert_true(strlen(text.text) < sizeof text.text);
    assert_true(pgs_position_parse(text.text, &read, &err));
    assert_string_equal(pgs_position_text(&read).text,
                        "18446744073709551615:4294967295:FFFFFFFF/FFFFFFFF:FFFFFFFF/FFFFFFFE");
    assert_int_equal(pgs_anchor_of(text.text).lsn, UINT64_MAX);
    assert_int_equal(pgs_anchor_of(text.text).time_us, UINT64_MAX);
    assert_int_equal(pgs_anchor_of("7:1:0/10:0/10").lsn, 0);
}

static void other_text_is_refused(void **state)
{
    static const char *const texts[] = {
        "",
        "7:1:0/10",
        "7:1:0/10:0/10@",
        "7:1:0/10:0/10@0/8",
        "7:1:0/10:0/10@0/8:5x",
        "7:1:0/10:0/10~",
        "7:1:0/10:0/10~9,",
        "7:1:0/10:0/10~9,x,3",
        "7:4294967296:0/10:0/10",
        "7:1:0/100000000:0/10",
        "binlog.000001:4",
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct pgs_position read;
        struct error err;
        assert_false(pgs_position_parse(texts[i], &read, &err));
        assert_int_equal(err.kind, ERROR_DATA);
    }
}

static void only_the_log_covers_an_earlier_timeline(void **state)
{
    (void)state;
    assert_true(pgs_covers("7:1:1/0:1/0", "7:1:0/FF:0/FF"));
    assert_false(pgs_covers("7:1:1/0:0/FE", "7:1:0/FF:0/FF"));
    assert_false(pgs_covers("8:1:1/0:1/0", "7:1:0/FF:0/FF"));
    assert_false(pgs_covers("7:2:1/0:1/0", "7:1:0/FF:0/FF"));
    assert_true(pgs_covers("7:2:1/0:1/0@0/0:0", "7:1:0/FF:0/FF"));
    assert_false(pgs_covers("7:1:1/0:1/0@0/0:0", "7:2:0/FF:0/FF"));
}

static void a_history_says_where_timelines_end(void **state)
{
    const char *history = "1\t0/3000158\tno recovery target specified\n\n"
                          "# a comment\n"
                          "3\t1/A0\tat restore point \"2\t0/1\t\"\n";
    (void)state;
    assert_int_equal(pgs_history_fork(history, 1), 0x3000158);
    assert_int_equal(pgs_history_fork(history, 2), 0);
    assert_int_equal(pgs_history_fork(history, 3), 0x1000000A0);
    assert_int_equal(pgs_history_fork("", 1), 0);
}

static void a_cut_lacks_open_and_later_transactions(void **state)
{
    const char *start = "7:1:0/10:0/10~9,4294967290,7";
    const char *cut = pgs_cut_of(start);
    (void)state;
    assert_true(pgs_covers("7:1:0/10:0/10", start));
    assert_true(pgs_cut_has(cut, 8) && pgs_cut_has(cut, 4294967291));
    assert_false(pgs_cut_has(cut, 7) || pgs_cut_has(cut, 4294967290) || pgs_cut_has(cut, 9));
    assert_true(pgs_cut_has(pgs_cut_of("7:1:0/10:0/10"), 9));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_position_comes_back),
        cmocka_unit_test(other_text_is_refused),
        cmocka_unit_test(only_the_log_covers_an_earlier_timeline),
        cmocka_unit_test(a_history_says_where_timelines_end),
        cmocka_unit_test(a_cut_lacks_open_and_later_transactions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
