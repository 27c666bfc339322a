#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "warehouse/decode.h"
#include "warehouse/encode.h"

#define TEXT(literal) value_bytes(literal, sizeof(literal) - 1)
#define OF(kind) ((struct column){.type = (kind)})
#define BITS(count) ((struct column){.type = TYPE_BIT, .precision = (count)})
#define KIND(what) ((struct value){.kind = (what)})

static struct arena arena;

/* Of a table with one column. The value is encoded as one of type `as`, under that OID. */
static const struct value *round_trip(struct column column, bool in_key, enum type as, uint32_t oid,
                                      struct value value)
{
    struct column stored = column;
    stored.type = as;
    struct layout_column shown = {.source = &stored, .in_key = in_key && value.kind != VALUE_NULL};
    struct layout layout = {.columns = &shown, .column_count = 1};
    struct replacements replaced = {0};
    struct buffer bytes = {0};
    struct error err;
    buffer_add_be(&bytes, 1, 4);
    buffer_add_be(&bytes, oid, 4);
    assert_true(encode_row(&layout, &value, &replaced, &bytes, &err));
    struct span image = {arena_copy(&arena, bytes.bytes, bytes.size), bytes.size};
    buffer_free(&bytes);
    shown = (struct layout_column){.source = &column, .in_key = in_key};
    for (size_t size = 0; size < image.size; size++)
        assert_null(decode_image(&layout, (struct span){image.bytes, size}, false, &arena));
    return decode_image(&layout, image, replaced.nuls, &arena);
}

static void expect(const struct value *got, struct value wanted)
{
    assert_non_null(got);
    assert_true(value_equal(got, &wanted));
}

static void survives(struct column column, uint32_t oid, struct value value)
{
    expect(round_trip(column, true, column.type, oid, value), value);
}

static void values_come_back_bit_for_bit(void **state)
{
    survives(OF(TYPE_BOOLEAN), 16, value_int(1));
    survives(OF(TYPE_INT16), 21, value_int(INT16_MIN));
    survives(OF(TYPE_INT32), 23, value_int(-1));
    survives(OF(TYPE_INT64), 20, value_int(INT64_MIN));
    survives(OF(TYPE_FLOAT), 700, value_real(0.1F));
    survives(OF(TYPE_DOUBLE), 701, value_real(-0.0));
    survives(BITS(3), 1560, value_int(5));
    survives(BITS(64), 1560, value_int(-2));
    survives(OF(TYPE_TEXT), 25, TEXT("a\0\0b"));
    survives(OF(TYPE_TEXT), 25, TEXT("\xe2\x90\x80"));
    survives(OF(TYPE_JSON), 3802, TEXT("[\"a\"]"));
    survives(OF(TYPE_BYTES), 17, TEXT(""));
    survives(OF(TYPE_DATE), 1082, value_int(-354285));
    survives(OF(TYPE_DATE), 1082, KIND(VALUE_BAD_DATE));
    survives(OF(TYPE_TIMESTAMP), 1184, value_int(1));
    survives(OF(TYPE_TIME), 1186, value_int(-3020399000000));
    survives(OF(TYPE_VECTOR), 1021, TEXT("\x00\x00\x80\x3f\x01\x02\x03\x04"));
}

static void numbers_come_as_text(void **state)
{
    struct column money = {.type = TYPE_DECIMAL, .scale = 2};
    expect(round_trip(money, false, TYPE_TEXT, 25, TEXT("-0.50")), TEXT("-0.50"));
    expect(round_trip(OF(TYPE_UINT64), false, TYPE_TEXT, 25, TEXT("18446744073709551615")),
           value_int(-1));
    expect(round_trip(money, false, TYPE_TEXT, 25, TEXT("NaN")), KIND(VALUE_ABSENT));
    expect(round_trip(OF(TYPE_UINT64), false, TYPE_TEXT, 25, TEXT("-1")), KIND(VALUE_ABSENT));
}

static void a_null_date_was_a_bad_one_only_where_it_cannot_be_null(void **state)
{
    struct column date = OF(TYPE_DATE);
    expect(round_trip(date, false, TYPE_DATE, 1082, KIND(VALUE_NULL)), KIND(VALUE_BAD_DATE));
    date.nullable = true;
    expect(round_trip(date, false, TYPE_DATE, 1082, KIND(VALUE_NULL)), KIND(VALUE_NULL));
}

static void a_value_of_another_type_is_absent_and_a_key_must_be_there(void **state)
{
    expect(round_trip(OF(TYPE_INT32), false, TYPE_INT64, 20, value_int(1)), KIND(VALUE_ABSENT));
    assert_null(round_trip(OF(TYPE_INT32), true, TYPE_INT64, 20, value_int(1)));
    assert_null(round_trip(OF(TYPE_INT32), true, TYPE_INT32, 23, KIND(VALUE_NULL)));
}

static int finish(void **state)
{
    arena_free(&arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_come_back_bit_for_bit),
        cmocka_unit_test(numbers_come_as_text),
        cmocka_unit_test(a_null_date_was_a_bad_one_only_where_it_cannot_be_null),
        cmocka_unit_test(a_value_of_another_type_is_absent_and_a_key_must_be_there),
    };
    return cmocka_run_group_tests(tests, NULL, finish);
}
