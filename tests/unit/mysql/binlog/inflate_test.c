#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "captured_events.h"
#include "mysql/binlog/inflate.h"

static const struct binlog_format format = {
    .post_header_sizes = {[EVENT_QUERY] = 13, [EVENT_UPDATE_ROWS_V1] = 8},
};

static struct arena arena;
static struct buffer plain;
static struct error err;

static int free_all(void **state)
{
    arena_free(&arena);
    buffer_free(&plain);
    return 0;
}

/* Every cut of the body must be refused. */
static struct event inflated(uint8_t type, const char *hex)
{
    struct span body = from_hex(&arena, hex);
    struct event event = {0};
    for (size_t size = 0; size <= body.size; size++) {
        uint8_t *cut = exact_copy(body.bytes, size);
        event = (struct event){.type = type, .body = {cut, size}};
        assert_int_equal(inflate_event(&format, &event, &plain, &err), size == body.size);
        free(cut);
    }
    return event;
}

static void a_query_gets_its_text_back(void **state)
{
    static const char text[] = "alter table z comment 'zzzzzzzzzzzzzzzzzzzzzzzzzzzz'";
    struct event event = inflated(
        EVENT_COMPRESSED_QUERY,
        "210000000000000003000023000000000001010000205400000000060373746404210021000800816f0000000"
        "0000000617070008134789c4bcc29492d5228494cca4955a85248cecfcd4dcd2b5150afc203d40123c715b4");
    struct query_event query;
    assert_true(event_query(&format, &event, &query, &err));
    assert_int_equal(query.text.size, strlen(text));
    assert_memory_equal(query.text.bytes, text, strlen(text));
}

static void rows_follow_both_bitmaps(void **state)
{
    struct event event =
        inflated(EVENT_COMPRESSED_UPDATE_ROWS,
                 "1d000000000001000203038173789cfbc3c8c0c0c0c890f80744a73024d1010000bab52909");
    struct span start = from_hex(&arena, "1d00000000000100020303fc01000000010061fc01000000640062");
    assert_int_equal(event.type, EVENT_UPDATE_ROWS_V1);
    assert_int_equal(event.body.left, start.size + 99);
    assert_memory_equal(event.body.next, start.bytes, start.size);
}

static bool cell_inflates(const char *hex)
{
    struct span stored = from_hex(&arena, hex);
    return inflate_cell(&(struct cursor){stored.bytes, stored.size}, &arena, &err);
}

static void a_cell_must_have_its_stated_size(void **state)
{
    assert_true(cell_inflates("89014b0400"));
    assert_false(cell_inflates("89024b0400"));
    assert_false(cell_inflates("8c3fffffff4b0400"));
    assert_false(cell_inflates("99014b0400"));
}

static void a_stated_size_over_the_limit_is_refused(void **state)
{
    assert_false(cell_inflates("8c400100014b0400"));
    assert_non_null(strstr(err.message, "limit of 1 GB"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_query_gets_its_text_back),
        cmocka_unit_test(rows_follow_both_bitmaps),
        cmocka_unit_test(a_cell_must_have_its_stated_size),
        cmocka_unit_test(a_stated_size_over_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, free_all);
}
