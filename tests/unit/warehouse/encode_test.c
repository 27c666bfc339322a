#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "warehouse/encode.h"

#define TEXT(literal) value_bytes(literal, sizeof(literal) - 1)
#define OF(kind) ((struct column){.type = (kind)})
#define BITS(count) ((struct column){.type = TYPE_BIT, .precision = (count)})

enum role {
    PLAIN,
    KEY_IN_ROW,
    KEY_ALONE
};

static struct buffer hex;
static struct replacements replaced;
static struct error err;

/* The field of a one-column table in hexadecimal, or "refused". */
static const char *encode(struct column column, enum role role, struct value value)
{
    size_t key = 0;
    struct schema *schema = schema_new((struct table_name){"db", "t"});
    column.name = "c";
    schema->columns = &column;
    schema->column_count = 1;
    schema->key = &key;
    schema->key_count = role != PLAIN;
    struct layout *layout = layout_new(schema);
    struct buffer out = {0};
    replaced = (struct replacements){0};
    bool ok = role == KEY_ALONE ? encode_key(layout, &value, &out, &err)
                                : encode_row(layout, &value, &replaced, &out, &err);
    hex.size = 0;
    for (size_t i = 0; i < out.size; i++)
        buffer_printf(&hex, "%s%02x", i == 4 ? " " : "", out.bytes[i]);
    buffer_free(&out);
    layout_free(layout);
    schema_release(schema);
    return ok ? buffer_text(&hex) : "refused";
}

static void expect(struct column column, struct value value, const char *wanted)
{
    assert_string_equal(encode(column, PLAIN, value), wanted);
}

static void numbers(void **state)
{
    expect(OF(TYPE_INT16), value_int(-2), "00000002 fffe");
    expect(OF(TYPE_INT32), value_int(INT32_MIN), "00000004 80000000");
    expect(OF(TYPE_UINT64), value_int(-1), "00000012 000500040000000007341a5802e103bb064f");
    expect(OF(TYPE_DECIMAL), TEXT("-12.50"), "0000000c 0002000040000002000c1388");
    expect(OF(TYPE_DECIMAL), TEXT("10000.00001"), "00000010 000400010000000500010000000003e8");
    expect(OF(TYPE_FLOAT), value_real(-0.0), "00000004 80000000");
    expect(OF(TYPE_DOUBLE), value_real(5e-324), "00000008 0000000000000001");
    expect(BITS(9), value_int(0x101), "00000006 000000098080");
    expect(BITS(64), value_int(-2), "0000000c 00000040fffffffffffffffe");
    expect(OF(TYPE_VECTOR), TEXT("\0\0\xc0\x3f"),
           "0000001c 0000000100000000000002bc0000000100000001000000043fc00000");
}

static void times_count_from_2000(void **state)
{
    expect(OF(TYPE_DATE), value_int(10956), "00000004 ffffffff");
    expect(OF(TYPE_TIMESTAMP), value_int(946684800000001), "00000008 0000000000000001");
    expect(OF(TYPE_TIME), value_int(-1), "00000010 ffffffffffffffff0000000000000000");
}

static void empty_is_not_null(void **state)
{
    expect(OF(TYPE_TEXT), value_bytes(NULL, 0), "00000000");
    expect(OF(TYPE_TEXT), (struct value){.kind = VALUE_NULL}, "ffffffff");
}

static void nuls_are_replaced_and_counted(void **state)
{
    expect(OF(TYPE_TEXT), TEXT("\0a\0"), "00000007 e2908061e29080");
    assert_int_equal(replaced.nuls, 2);
    expect(OF(TYPE_JSON), TEXT("\"\\u0000\""), "00000009 01225c753234303022");
    assert_int_equal(replaced.nuls, 1);
    expect(OF(TYPE_JSON), TEXT("\"\\\\u0000\""), "0000000a 01225c5c753030303022");
    assert_int_equal(replaced.nuls, 0);
    expect(OF(TYPE_BYTES), TEXT("\0"), "00000001 00");
}

static void bad_dates_depend_on_the_key(void **state)
{
    struct value zero = {.kind = VALUE_BAD_DATE};
    struct value other = {.kind = VALUE_BAD_DATE, .integer = 20210230};
    expect(OF(TYPE_DATE), other, "ffffffff");
    assert_int_equal(replaced.dates, 1);
    assert_string_equal(encode(OF(TYPE_DATE), KEY_IN_ROW, zero), "00000004 80000000");
    assert_string_equal(encode(OF(TYPE_DATETIME), KEY_ALONE, zero), "00000008 8000000000000000");
    assert_string_equal(encode(OF(TYPE_DATE), KEY_ALONE, other), "refused");
    assert_int_equal(err.kind, ERROR_TABLE);
}

static void both_zeros_are_one_key(void **state)
{
    assert_string_equal(encode(OF(TYPE_FLOAT), KEY_ALONE, value_real(-0.0)), "00000004 00000000");
    assert_string_equal(encode(OF(TYPE_FLOAT), KEY_IN_ROW, value_real(-0.0)), "00000004 80000000");
}

static void infinities_and_nan(void **state)
{
    expect(OF(TYPE_DATE), value_int(VALUE_INFINITY), "00000004 7fffffff");
    expect(OF(TYPE_DATE), value_int(VALUE_MINUS_INFINITY), "00000004 80000000");
    expect(OF(TYPE_TIMESTAMP), value_int(VALUE_INFINITY), "00000008 7fffffffffffffff");
    expect(OF(TYPE_DECIMAL), TEXT("NaN"), "00000008 00000000c0000000");
    expect(OF(TYPE_DECIMAL), TEXT("-Infinity"), "00000008 00000000f0000000");
    expect(OF(TYPE_DECIMAL), TEXT("-NaN"), "refused");
}

static void what_does_not_fit_asks_for_a_copy(void **state)
{
    expect(OF(TYPE_INT16), value_int(32768), "refused");
    expect(OF(TYPE_INT32), TEXT("1"), "refused");
    expect(OF(TYPE_DECIMAL), TEXT("1.2.3"), "refused");
    expect(OF(TYPE_DECIMAL), TEXT("-"), "refused");
    expect(OF(TYPE_VECTOR), TEXT("abc"), "refused");
    assert_string_equal(encode(OF(TYPE_INT32), KEY_ALONE, (struct value){.kind = VALUE_NULL}),
                        "refused");
    expect(OF(TYPE_TEXT), (struct value){.kind = VALUE_ABSENT}, "refused");
    assert_int_equal(err.kind, ERROR_STALE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers),
        cmocka_unit_test(times_count_from_2000),
        cmocka_unit_test(empty_is_not_null),
        cmocka_unit_test(nuls_are_replaced_and_counted),
        cmocka_unit_test(bad_dates_depend_on_the_key),
        cmocka_unit_test(both_zeros_are_one_key),
        cmocka_unit_test(infinities_and_nan),
        cmocka_unit_test(what_does_not_fit_asks_for_a_copy),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_free(&hex);
    return failed;
}
