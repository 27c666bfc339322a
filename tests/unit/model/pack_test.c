#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/pack.h"

/* Whether the bytes are exactly one array. A refusal must have allocated nothing large. */
static bool opens(const void *bytes, size_t size)
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    const void *first_chunk = zone->chunk_list.head;
    struct cursor in = {bytes, size};
    bool ok = false;
    fields_open(&in, zone, &ok);
    assert_true(ok || zone->chunk_list.head == first_chunk);
    msgpack_zone_free(zone);
    return ok && in.left == 0;
}

static void a_count_allocates_nothing_without_its_members(void **state)
{
    assert_false(opens("\xdd\xff\xff\xff\xff", 5));
    assert_false(opens("\xdd\x00\x10\x00\x00\x01", 6));
    assert_false(opens("\x92\x01\xdc\xff\xff\x01", 6));
    assert_false(opens("\x91\xdf\x00\x10\x00\x00", 6));
}

static void every_width_of_every_item_is_read(void **state)
{
    static const char text[1 << 16];
    struct buffer out = {0};
    msgpack_packer packer = pack_into(&out);
    for (unsigned bits = 0; bits < 63; bits++) {
        int64_t number = INT64_C(1) << bits;
        size_t size = bits <= 16 ? (size_t)number : 0;
        out.size = 0;
        msgpack_pack_array(&packer, 6 + size);
        for (size_t i = 0; i < size; i++)
            msgpack_pack_nil(&packer);
        msgpack_pack_int64(&packer, number);
        msgpack_pack_int64(&packer, -number);
        msgpack_pack_str_with_body(&packer, text, size);
        msgpack_pack_bin_with_body(&packer, text, size);
        msgpack_pack_double(&packer, 0.5);
        msgpack_pack_false(&packer);
        assert_true(opens(out.bytes, out.size));
        assert_false(opens(out.bytes, out.size - 1));
    }
    buffer_free(&out);
}

static void rows_read_straight_are_the_same(void **state)
{
    static const char text[1 << 16];
    struct buffer out = {0};
    struct arena arena = {0};
    for (unsigned bits = 0; bits < 63; bits++) {
        int64_t number = INT64_C(1) << bits;
        const struct value row[] = {
            value_int(number),
            value_int(number - 1),
            value_int(-number),
            value_int(-2 * number),
            value_int(-number - 1),
            value_real(-1.0 / (double)number),
            value_bytes(text, bits <= 16 ? (size_t)number : 0),
            {.kind = VALUE_NULL},
            {.kind = VALUE_ABSENT},
            {.kind = VALUE_BAD_DATE, .integer = number},
        };
        out.size = 0;
        pack_row(&out, row, COUNT_OF(row));
        for (size_t cut = 0; cut < 12; cut++) {
            struct cursor in = {out.bytes, out.size - cut};
            bool ok = true;
            size_t count = unpack_count(&in, &ok);
            const struct value *values = unpack_values(&in, count, &arena, &ok);
            assert_int_equal(ok && count == COUNT_OF(row) && in.left == 0, cut == 0);
            assert_int_equal(ok, cut == 0);
            for (size_t i = 0; ok && i < count; i++)
                assert_true(value_equal(&values[i], &row[i]));
        }
    }
    arena_free(&arena);
    buffer_free(&out);
}

static void depth_is_limited(void **state)
{
    uint8_t nest[34] = {0};
    memset(nest, 0x91, sizeof nest - 1);
    assert_true(opens(nest + 1, sizeof nest - 1));
    assert_false(opens(nest, sizeof nest));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_allocates_nothing_without_its_members),
        cmocka_unit_test(every_width_of_every_item_is_read),
        cmocka_unit_test(rows_read_straight_are_the_same),
        cmocka_unit_test(depth_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
