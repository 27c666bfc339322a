#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "captured_events.h"
#include "mysql/binlog/gtid.h"

#define A "11111111-2222-3333-4444-fffefdfc8000"
#define B "ba7be9e7-0065-11f2-9c0a-02fc00000001"

static struct arena arena;
static struct error err;

static int free_arena(void **state)
{
    arena_free(&arena);
    return 0;
}

static struct gtid_set parsed(const char *text)
{
    struct gtid_set set = {0};
    assert_true(gtid_set_parse(&set, text, &err));
    return set;
}

static void assert_text_and_free(struct gtid_set set, const char *expected)
{
    struct buffer text = {0};
    gtid_set_format(&set, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    gtid_set_free(&set);
}

static void text_becomes_canonical(void **state)
{
    assert_text_and_free(parsed(" \n"), "");
    assert_text_and_free(parsed(B ":1-5,\n" A ":7"), A ":7," B ":1-5");
    assert_text_and_free(parsed("BA7BE9E7-0065-11F2-9C0A-02FC00000001:3-3"), B ":3");
    assert_text_and_free(parsed(A ":9:1-3:4:20-30:6-7," A ":8:25-40"), A ":1-4:6-9:20-40");
    assert_text_and_free(parsed(A ":Zz:1:_a1:2:4," A ":9"), A ":9:_a1:2:4:zz:1");
    assert_text_and_free(parsed(A ":t:1," B ":t:2"), A ":t:1," B ":t:2");
}

static void malformed_text_is_refused(void **state)
{
    const char *const texts[] = {
        "x",
        A,
        A ":",
        A ":0",
        A ":5-4",
        A ":1-",
        A ":1x",
        A ":-1",
        A ":1,",
        A ":tag",
        A ":t-g:1",
        A "0:1",
        "1111-2222:1",
        A ":9223372036854775807",
        A ":99999999999999999999999",
        A ":abcdefghijklmnopqrstuvwxyz_012345:1",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct gtid_set set = {0};
        if (gtid_set_parse(&set, texts[i], &err))
            fail_msg("accepted %s", texts[i]);
        assert_int_equal(err.kind, ERROR_DATA);
        gtid_set_free(&set);
    }
}

static void adding_in_any_order_agrees_with_a_bitmap(void **state)
{
    enum {
        COUNT = 211
    }; /* prime, so the steps below visit every number */
    bool added[COUNT + 1] = {false};
    struct gtid_set set = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        struct gtid gtid = {.number = 1 + i * 89 % COUNT};
        gtid_set_add(&set, &gtid);
        added[gtid.number] = true;
        for (gtid.number = 1; gtid.number <= COUNT; gtid.number++)
            assert_int_equal(gtid_set_has(&set, &gtid), added[gtid.number]);
    }
    assert_false(gtid_set_has(&set, &(struct gtid){.tag = "t", .number = 1}));
    assert_text_and_free(set, "00000000-0000-0000-0000-000000000000:1-211");
}

static void subsets_respect_holes_and_tags(void **state)
{
    const struct {
        const char *part;
        bool held;
    } cases[] = {
        {"", true},        {A ":1-5:7-9:t:1", true}, {A ":2-3:9", true},
        {A ":5-7", false}, {A ":6", false},          {A ":9-10", false},
        {A ":t:2", false}, {A ":u:1", false},        {B ":1", false},
    };
    struct gtid_set set = parsed(A ":1-5:7-9:t:1");
    struct gtid_set all = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gtid_set part = parsed(cases[i].part);
        assert_int_equal(gtid_set_has_all(&set, &part), cases[i].held);
        gtid_set_add_all(&all, &part);
        gtid_set_free(&part);
    }
    gtid_set_free(&set);
    assert_text_and_free(all, A ":1-10:t:1-2:u:1," B ":1");
}

static void check_binary_form(const char *event_hex, const char *text)
{
    struct span event = from_hex(&arena, event_hex);
    struct cursor body = {event.bytes + EVENT_HEADER_BYTES, event.size - EVENT_HEADER_BYTES - 4};
    struct gtid_set set = {0};
    assert_true(gtid_set_decode(&set, body, &err));
    struct buffer encoded = {0};
    gtid_set_encode(&set, &encoded);
    assert_int_equal(encoded.size, body.left);
    assert_memory_equal(encoded.bytes, body.next, body.left);
    buffer_free(&encoded);
    assert_text_and_free(set, text);

    for (size_t size = 0; size < body.left; size++) {
        uint8_t *cut = exact_copy(body.next, size);
        set = (struct gtid_set){0};
        assert_false(gtid_set_decode(&set, (struct cursor){cut, size}, &err));
        gtid_set_free(&set);
        free(cut);
    }
}

static void binary_forms_are_the_servers(void **state)
{
    check_binary_form(previous_gtids_plain, A ":300,bd58dd15-0065-11f2-aa3f-02fc00000001:1-4");
    check_binary_form(previous_gtids_tagged,
                      A ":5:300:abcdefghijklmnopqrstuvwxyz_01234:9223372036854775806"
                        ":my_tag1:70000," B ":1-5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_becomes_canonical),
        cmocka_unit_test(malformed_text_is_refused),
        cmocka_unit_test(adding_in_any_order_agrees_with_a_bitmap),
        cmocka_unit_test(subsets_respect_holes_and_tags),
        cmocka_unit_test(binary_forms_are_the_servers),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
