#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cursor.h"

static const uint8_t bytes[] = {0x81, 2, 3, 4, 5, 6, 7, 0xf8};

static void integers_take_either_byte_order(void **state)
{
    uint64_t number = 0;
    struct cursor cursor = {bytes, sizeof bytes};
    assert_true(cursor_le(&cursor, 8, &number));
    assert_int_equal(number, 0xf807060504030281);
    cursor = (struct cursor){bytes, sizeof bytes};
    assert_true(cursor_be(&cursor, 3, &number));
    assert_int_equal(number, 0x810203);
    assert_int_equal(cursor.left, 5);
}

static void a_read_past_the_end_moves_nothing(void **state)
{
    struct cursor cursor = {bytes, 3};
    struct cursor part;
    uint64_t number = 0;
    assert_false(cursor_le(&cursor, 4, &number));
    assert_false(cursor_be(&cursor, 4, &number));
    assert_false(cursor_split(&cursor, 4, &part));
    assert_false(cursor_skip(&cursor, SIZE_MAX));
    assert_ptr_equal(cursor.next, bytes);
    assert_int_equal(cursor.left, 3);
}

static void a_split_ends_at_its_own_size(void **state)
{
    struct cursor cursor = {bytes, sizeof bytes};
    struct cursor part;
    uint8_t byte = 0;
    assert_true(cursor_split(&cursor, 1, &part));
    assert_true(cursor_byte(&part, &byte));
    assert_int_equal(byte, 0x81);
    assert_false(cursor_byte(&part, &byte));
    assert_true(cursor_byte(&cursor, &byte));
    assert_int_equal(byte, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_take_either_byte_order),
        cmocka_unit_test(a_read_past_the_end_moves_nothing),
        cmocka_unit_test(a_split_ends_at_its_own_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
