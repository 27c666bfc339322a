#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "captured_events.h"

static struct arena arena;
static struct error err;

static int free_arena(void **state)
{
    arena_free(&arena);
    return 0;
}

static void assert_text(const struct gtid_set *set, const char *expected)
{
    struct buffer text = {0};
    gtid_set_format(set, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static bool covers(const char *whole_text, const char *part_text)
{
    struct gtid_set whole = {0};
    struct gtid_set part = {0};
    assert_true(gtid_set_parse(&whole, whole_text, &err) && gtid_set_parse(&part, part_text, &err));
    bool covered = gtid_set_has_all(&whole, &part);
    gtid_set_free(&whole);
    gtid_set_free(&part);
    return covered;
}

static void each_domain_is_covered_by_itself(void **state)
{
    assert_true(covers("5-1-3,0-2-9", "0-1-8,5-1-3"));
    assert_true(covers("0-1-1", ""));
    assert_false(covers("0-1-9,5-1-2", "0-1-1,5-1-3"));
    assert_false(covers("0-1-9", "1-1-1"));
    assert_false(covers("0-2-9", "0-1-9"));
}

static void only_the_log_can_lower_a_domain(void **state)
{
    struct gtid_set set = {0};
    const struct gtid lower = {.mariadb = {0, 2, 4}};
    assert_true(gtid_set_parse(&set, "4294967295-1-18446744073709551615,0-1-9", &err));
    gtid_set_add(&set, &lower);
    assert_text(&set, "0-1-9,4294967295-1-18446744073709551615");
    gtid_set_advance(&set, &lower);
    assert_text(&set, "0-2-4,4294967295-1-18446744073709551615");
    gtid_set_free(&set);
}

static void malformed_text_is_refused(void **state)
{
    const char *const texts[] = {
        "0-1", "0-1-", "0--1-1", "0-1-1,", "0-1-1-1", "4294967296-1-1", "0-1-18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct gtid_set set = {0};
        assert_false(gtid_set_parse(&set, texts[i], &err));
        gtid_set_free(&set);
    }
}

/* Every cut before `needed` bytes must be refused. */
static struct gtid_event read_body(const char *hex, size_t needed)
{
    struct span body = from_hex(&arena, hex);
    struct gtid_event gtid;
    for (size_t size = 0; size <= body.size; size++) {
        uint8_t *cut = exact_copy(body.bytes, size);
        struct event event = {.type = EVENT_MARIADB_GTID, .server_id = 7, .body = {cut, size}};
        assert_int_equal(event_gtid(&event, &gtid, &err), size >= needed);
        free(cut);
    }
    return gtid;
}

static void events_say_how_the_transaction_opens(void **state)
{
    struct gtid_event begin = read_body("0600000000000000000000000c000000000000", 13);
    assert_true(begin.begins && !begin.ineffective && !begin.xid[0]);
    assert_true(begin.gtid.mariadb.number == 6 && begin.gtid.mariadb.server_id == 7);

    struct gtid_event xa_start = read_body("0700000000000000000000004c030000000101616201ff", 21);
    assert_string_equal(xa_start.xid, "X'61',X'62',3");
    struct gtid_event xa_commit = read_body("0800000000000000000000008d0300000001016162", 21);
    assert_true(!xa_commit.begins && !xa_commit.xid[0]);

    assert_true(read_body("09000000000000000000000029020000000000", 13).ineffective);
    assert_false(read_body("0a000000000000000000000029040900000000000000", 13).ineffective);
}

static void a_set_of_both_kinds_reads_back(void **state)
{
    struct gtid_set set = {0};
    const char *text = "0-1-9,00000000-0000-0000-0000-000000000000:3";
    gtid_set_add(&set, &(struct gtid){.number = 3});
    gtid_set_add(&set, &(struct gtid){.mariadb = {0, 1, 9}});
    assert_text(&set, text);
    assert_true(covers(text, "0-1-9") && covers(text, text + strlen("0-1-9,")));
    gtid_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_domain_is_covered_by_itself),
        cmocka_unit_test(only_the_log_can_lower_a_domain),
        cmocka_unit_test(malformed_text_is_refused),
        cmocka_unit_test(events_say_how_the_transaction_opens),
        cmocka_unit_test(a_set_of_both_kinds_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
