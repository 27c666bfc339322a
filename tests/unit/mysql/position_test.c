#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mysql/position.h"

#define A "11111111-2222-3333-4444-fffefdfc8000"
#define HASH "00000000000000ff"

static struct error err;

static struct position parsed(const char *text)
{
    struct position position = {0};
    assert_true(position_parse(text, &position, &err));
    return position;
}

static void assert_text(const struct position *position, const char *expected)
{
    struct buffer text = {0};
    position_format(position, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void the_stored_form_is_fixed(void **state)
{
    const char *text = "v1;s-1;a%3b%20%25%c3%a9.000002;5000000000;b.000001;126;" HASH ";" A ":1-5";
    struct position position = parsed(text);
    assert_string_equal(position.server, "s-1");
    assert_string_equal(position.file, "a; %é.000002");
    assert_int_equal(position.offset, 5000000000);
    assert_string_equal(position.anchor.file, "b.000001");
    assert_int_equal(position.anchor.offset, 126);
    assert_int_equal(position.anchor.hash, 255);

    struct position copy = parsed("v1;;;0;;0;" HASH ";" A ":77");
    position_copy(&copy, &position);
    position_free(&position);
    assert_text(&copy, text);
    position_free(&copy);
}

static void an_empty_set_is_not_the_lack_of_one(void **state)
{
    struct position with = parsed("v1;s;b.1;4;;0;" HASH ";");
    struct position without = parsed("v1;s;b.1;4;;0;" HASH);
    assert_true(with.has_gtids);
    assert_false(without.has_gtids);
    assert_text(&with, "v1;s;b.1;4;;0;" HASH ";");
    assert_text(&without, "v1;s;b.1;4;;0;" HASH);
}

static void any_name_survives_up_to_the_limit(void **state)
{
    struct position position = {0};
    for (size_t i = 0; i < POSITION_FILE_BYTES - 1; i++)
        position.file[i] = (char)(1 + i % 255);
    struct buffer text = {0};
    position_format(&position, &text);
    for (size_t i = 0; i < text.size; i++)
        assert_in_range(text.bytes[i], '%', 'z');
    struct position back = parsed(buffer_text(&text));
    assert_string_equal(back.file, position.file);

    text.size = 0;
    buffer_printf(&text, "v1;s;%0*d;4;;0;" HASH, POSITION_FILE_BYTES, 1);
    assert_false(position_parse(buffer_text(&text), &back, &err));
    buffer_free(&text);
}

static void damaged_text_is_refused(void **state)
{
    const char *const texts[] = {
        "v2;s;b.1;4;;0;" HASH,
        "v1;s;b%00;4;;0;" HASH,
        "v1;s;b%4;4;;0;" HASH,
        "v1;s;b.1;-4;;0;" HASH,
        "v1;s;b.1;18446744073709551616;;0;" HASH,
        "v1;s;b.1;4;;0;" HASH "x",
        "v1;s;b.1;4;;0;" HASH ";" A ":1:x",
    };
    struct position position = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_false(position_parse(texts[i], &position, &err));
        assert_int_equal(err.kind, ERROR_DATA);
    }
    for (char text[] = "v1;s;b%20.1;4;b.1;4;" HASH; text[0];) {
        text[strlen(text) - 1] = 0;
        assert_false(position_parse(text, &position, &err));
    }
}

static void every_test_that_applies_must_cover(void **state)
{
#define AT(server, file, offset) "v1;" server ";" file ";" #offset ";;0;" HASH
    const struct {
        const char *a;
        const char *b;
        bool covers;
    } cases[] = {
        {AT("s", "b.1", 9), AT("s", "b.1", 9), true},
        {AT("s", "b.1", 9), AT("s", "b.1", 10), false},
        {AT("s", "b.1000000", 4), AT("s", "b.999999", 500), true},
        {AT("s", "b.999999", 500), AT("s", "b.1000000", 4), false},
        {AT("s", "b.2", 9), AT("t", "b.1", 9), false},
        {AT("s", "b.2", 9) ";" A ":1", AT("s", "b.1", 9), true},
        {AT("s", "b.1", 9) ";" A ":1-2", AT("t", "b.2", 9) ";" A ":1", true},
        {AT("s", "b.1", 9) ";" A ":1-2", AT("s", "b.2", 9) ";" A ":1", false},
        {AT("s", "b.2", 9) ";" A ":1", AT("s", "b.1", 9) ";" A ":1-2", false},
        {AT("", "", 0), AT("", "", 0), false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct position a = parsed(cases[i].a);
        struct position b = parsed(cases[i].b);
        if (position_covers(&a, &b) != cases[i].covers)
            fail_msg("%s and %s", cases[i].a, cases[i].b);
        position_free(&a);
        position_free(&b);
    }
}

static void the_hash_is_fixed_and_reads_the_ends_and_the_size(void **state)
{
    static uint8_t bytes[20000];
    struct span event = {bytes, sizeof bytes};
    uint64_t hash = position_hash_event(event);
    assert_int_equal(hash, 0xdf517a40c940f66c);
    assert_int_not_equal(position_hash_event((struct span){bytes, sizeof bytes - 1}), hash);
    const size_t places[] = {0, 10000, sizeof bytes - 1};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        bytes[places[i]] = 1;
        assert_int_equal(position_hash_event(event) == hash, places[i] == 10000);
        bytes[places[i]] = 0;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_is_fixed),
        cmocka_unit_test(an_empty_set_is_not_the_lack_of_one),
        cmocka_unit_test(any_name_survives_up_to_the_limit),
        cmocka_unit_test(damaged_text_is_refused),
        cmocka_unit_test(every_test_that_applies_must_cover),
        cmocka_unit_test(the_hash_is_fixed_and_reads_the_ends_and_the_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
