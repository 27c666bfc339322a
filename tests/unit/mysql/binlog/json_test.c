/* Limits and damage. rows_test.c compares captured documents with the server's text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/mem.h"
#include "mysql/binlog/json.h"

enum {
    SMALL_ARRAY = 2,
    LARGE_ARRAY = 3,
    LITERAL = 4,
    INT32 = 7,
};

static struct buffer text;
static struct error err;

/* From a block of exactly its size, so that ASan sees a read past the end. */
static bool print(const void *bytes, size_t size)
{
    uint8_t *copy = memcpy(mem_new(size, 1), bytes, size);
    text.size = 0;
    bool ok = json_to_text((struct span){copy, size}, 0, 80402, &text, &err);
    free(copy);
    return ok;
}

/* Arrays `depth` deep, in each of which all `width` members are the one next array. */
static bool print_nest(size_t depth, size_t width)
{
    struct buffer document = {0};
    size_t level_size = 4 + 3 * width;
    buffer_add_byte(&document, SMALL_ARRAY);
    for (size_t left = depth; left > 0; left--) {
        buffer_add_le(&document, width, 2);
        buffer_add_le(&document, left * level_size, 2);
        for (size_t i = 0; i < width; i++) {
            buffer_add_byte(&document, left > 1 ? SMALL_ARRAY : LITERAL);
            buffer_add_le(&document, left > 1 ? level_size : 0, 2);
        }
    }
    bool ok = print(document.bytes, document.size);
    buffer_free(&document);
    return ok;
}

static void depth_is_limited(void **state)
{
    assert_true(print_nest(JSON_MAX_DEPTH, 1));
    assert_int_equal(text.size, 2 * JSON_MAX_DEPTH + strlen("null"));
    assert_false(print_nest(JSON_MAX_DEPTH + 1, 1));
    assert_int_equal(err.kind, ERROR_STALE);
}

static void overlapping_offsets_are_refused_early(void **state)
{
    assert_false(print_nest(100, 2));
    assert_int_equal(err.kind, ERROR_DATA);
    assert_true(text.size < 10000);
}

static void large_containers_inline_32_bit_numbers(void **state)
{
    const uint8_t document[] = {LARGE_ARRAY, 1, 0, 0, 0, 13, 0, 0, 0, INT32, 0, 0, 0, 0x80};
    assert_true(print(document, sizeof document));
    assert_string_equal(buffer_text(&text), "[-2147483648]");
}

#define SAMPLE(bytes, text)            \
    {                                  \
        bytes, sizeof(bytes) - 1, text \
    }

static const struct {
    const char *bytes;
    size_t size;
    const char *text; /* NULL for damaged bytes */
} samples[] = {
    SAMPLE("\x00\x01\x00\x0e\x00\x0b\x00\x01\x00\x0c\x0c\x00k\x01v", "{\"k\": \"v\"}"),
    SAMPLE("\x0b\0\0\0\0\0\0\xf0\x3f", "1.0"),
    SAMPLE("\x0f\xf6\x04\x03\x02\x7e\xcd", "-1.50"),
    SAMPLE("\x0f\xf6\x04\x03\x02\x7f\xff", "0.00"),
    SAMPLE("\x0f\x0f\x01\xff", "\"base64:type15:/w==\""),
    SAMPLE("\x04\x03", NULL),                     /* no such literal */
    SAMPLE("\x0d\x00", NULL),                     /* no such type */
    SAMPLE("\x0b\0\0\0\0\0\0\xf0\x7f", NULL),     /* infinity */
    SAMPLE("\x0c\x80\x80\x80\x80\x80\x00", NULL), /* an endless length */
    SAMPLE("\x0f\xf6\x03\x01\x00\x8a", NULL),     /* a digit of ten */
    SAMPLE("\x0f\xf6\x03\x01\x02\x80", NULL),     /* more scale than precision */
};

static void samples_print_and_their_cuts_fail(void **state)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_int_equal(print(samples[i].bytes, samples[i].size), samples[i].text != NULL);
        if (samples[i].text)
            assert_string_equal(buffer_text(&text), samples[i].text);
        for (size_t size = 1; size < samples[i].size; size++) {
            assert_false(print(samples[i].bytes, size));
            assert_int_equal(err.kind, ERROR_DATA);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(depth_is_limited),
        cmocka_unit_test(overlapping_offsets_are_refused_early),
        cmocka_unit_test(large_containers_inline_32_bit_numbers),
        cmocka_unit_test(samples_print_and_their_cuts_fail),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_free(&text);
    return failures;
}
