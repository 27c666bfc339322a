#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/buffer.h"

static void growth_keeps_the_contents(void **state)
{
    struct buffer buffer = {0};
    for (size_t i = 0; i < 10000; i++)
        buffer_add_byte(&buffer, (uint8_t)i);
    assert_int_equal(buffer.size, 10000);
    for (size_t i = 0; i < buffer.size; i++)
        assert_int_equal(buffer.bytes[i], (uint8_t)i);
    buffer_clear(&buffer, 1 << 20);
    assert_true(buffer.size == 0 && buffer.capacity >= 10000);
    buffer_clear(&buffer, 100);
    assert_int_equal(buffer.capacity, 0);
}

static void integers_take_either_byte_order(void **state)
{
    struct buffer buffer = {0};
    buffer_add_le(&buffer, 0xff030201, 3);
    buffer_add_be(&buffer, 0x0102030405060708, 8);
    assert_int_equal(buffer.size, 11);
    assert_memory_equal(buffer.bytes, "\1\2\3\1\2\3\4\5\6\7\10", 11);
    buffer_free(&buffer);
}

static void text_is_built_piece_by_piece(void **state)
{
    struct buffer buffer = {0};
    assert_string_equal(buffer_text(&buffer), "");
    buffer_add_decimal(&buffer, 0);
    buffer_printf(&buffer, " %s ", "%d");
    buffer_add_decimal(&buffer, UINT64_MAX);
    buffer_add_text(&buffer, " ");
    buffer_add_hex(&buffer, "\x00\x9f\xff", 3);
    char *text = buffer_take_text(&buffer);
    assert_string_equal(text, "0 %d 18446744073709551615 009fff");
    assert_null(buffer.bytes);
    free(text);
}

static void quoting_doubles_only_its_own_mark(void **state)
{
    struct buffer buffer = {0};
    buffer_add_quoted(&buffer, "`a\"b\\``", '`');
    assert_string_equal(buffer_text(&buffer), "```a\"b\\`````");
    buffer_free(&buffer);
}

static void empty_spans_are_equal_with_or_without_bytes(void **state)
{
    const uint8_t *bytes = (const uint8_t *)"aab";
    assert_true(span_equal((struct span){0}, (struct span){bytes, 0}));
    assert_true(span_equal((struct span){bytes, 1}, (struct span){bytes + 1, 1}));
    assert_false(span_equal((struct span){bytes, 2}, (struct span){bytes + 1, 2}));
    assert_false(span_equal((struct span){0}, (struct span){bytes, 1}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_spans_are_equal_with_or_without_bytes),
        cmocka_unit_test(growth_keeps_the_contents),
        cmocka_unit_test(integers_take_either_byte_order),
        cmocka_unit_test(text_is_built_piece_by_piece),
        cmocka_unit_test(quoting_doubles_only_its_own_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
