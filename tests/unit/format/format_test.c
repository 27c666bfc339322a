#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include <cmocka.h>
#include <jansson.h>

#include "format/format.h"
#include "model/pack.h"
#include "model/record.h"

#define TEXT(literal) value_bytes(literal, sizeof(literal) - 1)
#define CIVIL(type, ...) value_from_civil(type, &(struct civil_time){__VA_ARGS__})

static const struct value absent = {.kind = VALUE_ABSENT};
static const struct provenance provenance = {"mysql", "u:7", "u:7", "binlog.1", 400, 3};

static struct event event_of(enum event_op op, struct schema *schema)
{
    return (struct event){
        .op = op,
        .journal_id = 0xab,
        .sequence = 9,
        .version = 1738315800000002,
        .transaction = 1738315800000001,
        .committed_us = 1738315800000000,
        .provenance = &provenance,
        .schema = schema,
    };
}

/* Valid until the next call. */
static const char *text_of(struct span span)
{
    static char text[4096];
    assert_true(span.bytes && span.size < sizeof text);
    *(char *)mempcpy(text, span.bytes, span.size) = '\0';
    return text;
}

/* The value alone, taken from the key {"c":VALUE}. */
static const char *show(enum format format, struct column column, struct value value)
{
    column.name = "c";
    struct schema schema = {.name = {"d", "t"},
                            .columns = &column,
                            .column_count = 1,
                            .key = (size_t[]){0},
                            .key_count = 1};
    struct event event = event_of(EVENT_INSERT, &schema);
    event.after = &value;
    struct formatter *formatter = formatter_new(format, "s");
    struct span key = format_event(formatter, &event).key;
    const char *text = text_of((struct span){key.bytes + 5, key.size - 6});
    formatter_free(formatter);
    return text;
}

#define assert_json(expected, value, ...) \
    assert_string_equal(show(FORMAT_JSON, (struct column){NULL, __VA_ARGS__}, value), expected)
#define assert_debezium(expected, value, ...) \
    assert_string_equal(show(FORMAT_DEBEZIUM, (struct column){NULL, __VA_ARGS__}, value), expected)

static void numbers_are_exact(void **state)
{
    assert_json("-9223372036854775808", value_int(INT64_MIN), TYPE_INT64);
    assert_json("18446744073709551615", value_int(-1), TYPE_UINT64);
    assert_json("18446744073709551615", value_int(-1), TYPE_BIT, 64);
    assert_json("true", value_int(1), TYPE_BOOLEAN);
    assert_json("\"-12.50\"", TEXT("-12.50"), TYPE_DECIMAL);
    assert_json("0.30000000000000004", value_real(0.1 + 0.2), TYPE_DOUBLE);
    assert_json("-0.0", value_real(-0.0), TYPE_DOUBLE);
    assert_json("1e300", value_real(1e300), TYPE_DOUBLE);
    assert_json("\"NaN\"", value_real(NAN), TYPE_DOUBLE);
    assert_json("\"-Infinity\"", value_real(-INFINITY), TYPE_FLOAT);
    assert_json("0.1", value_real(0.1F), TYPE_FLOAT);
    assert_json("3.4028235e38", value_real(FLT_MAX), TYPE_FLOAT);
    assert_json("1e-45", value_real(FLT_TRUE_MIN), TYPE_FLOAT);
    assert_json("[0.5,-1.0]", TEXT("\0\0\0\x3f\0\0\x80\xbf"), TYPE_VECTOR);
}

static void floats_read_back(void **state)
{
    for (uint32_t bits = 1; bits < 0x7f800000; bits += 104729) {
        float number = 0;
        memcpy(&number, &bits, sizeof number);
        const char *text =
            show(FORMAT_JSON, (struct column){.type = TYPE_FLOAT}, value_real(number));
        assert_true(strtof(text, NULL) == number && (float)strtod(text, NULL) == number);
    }
}

static void days_agree_with_the_c_library(void **state)
{
    for (int64_t day = -719162; day <= 2932896; day += day >= -26000 && day < 48000 ? 1 : 97) {
        time_t seconds = day * 86400;
        struct tm parts;
        gmtime_r(&seconds, &parts);
        char right[48];
        (void)snprintf(right, sizeof right, "\"%04d-%02d-%02d\"", parts.tm_year + 1900,
                       parts.tm_mon + 1, parts.tm_mday);
        assert_json(right, value_int(day), TYPE_DATE);
    }
}

static void times_have_their_scale_and_bad_dates_their_numbers(void **state)
{
    assert_json("\"1969-12-31T23:59:59.999999\"", value_int(-1), TYPE_DATETIME, 0, 6);
    assert_json("\"1970-01-01T00:00:00.120Z\"", value_int(120000), TYPE_TIMESTAMP, 0, 3);
    assert_json("\"1970-01-01T00:00:00.12Z\"", value_int(120000), TYPE_TIMESTAMP);
    assert_json("\"-838:59:59\"", value_int(-3020399000000), TYPE_TIME);
    assert_json("\"-00:00:00.05\"", value_int(-50000), TYPE_TIME, 0, 2);
    assert_json("\"0000-00-00\"", CIVIL(TYPE_DATE, 0), TYPE_DATE);
    assert_json("\"2025-02-30T01:02:03\"", CIVIL(TYPE_DATETIME, 2025, 2, 30, 1, 2, 3),
                TYPE_DATETIME);
}

static void text_stays_text(void **state)
{
    assert_json("\"\"", value_bytes(NULL, 0), TYPE_TEXT);
    assert_json("\"é🌊\\u2028\\u009b\"", TEXT("é🌊\xe2\x80\xa8\xc2\x9b"), TYPE_TEXT);
    assert_json("\"a\xef\xbf\xbd\"", TEXT("a\xf0\x9f\x8c"), TYPE_TEXT);
    assert_json("\"/wA=\"", TEXT("\xff\0"), TYPE_BYTES);
    for (unsigned byte = 0; byte < 256; byte++)
        for (size_t at = 0; at < 17; at++) {
            uint8_t text[17];
            memset(text, 'a', sizeof text);
            text[at] = (uint8_t)byte;
            const char *shown = show(FORMAT_JSON, (struct column){.type = TYPE_TEXT},
                                     value_bytes(text, sizeof text));
            json_t *read = json_loads(shown, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
            assert_int_equal(json_string_length(read), sizeof text + (byte < 128 ? 0 : 2));
            if (byte < 128)
                assert_memory_equal(json_string_value(read), text, sizeof text);
            json_decref(read);
        }
}

static void debezium_has_its_own_encodings(void **state)
{
    assert_debezium("\"AA==\"", TEXT("0.00"), TYPE_DECIMAL);
    assert_debezium("\"AIA=\"", TEXT("1.28"), TYPE_DECIMAL);
    assert_debezium("\"gA==\"", TEXT("-1.28"), TYPE_DECIMAL);
    assert_debezium("\"/38=\"", TEXT("-129"), TYPE_DECIMAL);
    assert_debezium("\"/wA=\"", TEXT("-256"), TYPE_DECIMAL);
    assert_debezium("\"AgE=\"", value_int(258), TYPE_BIT, 12);
    assert_debezium("-1", value_int(-1000), TYPE_DATETIME, 0, 3);
    assert_debezium("-1000", value_int(-1000), TYPE_DATETIME, 0, 4);
    assert_debezium("0", CIVIL(TYPE_DATE, 2025, 2, 30), TYPE_DATE);
    assert_debezium("null", CIVIL(TYPE_DATE, 0), TYPE_DATE, .nullable = true);
    assert_debezium("{\"wkb\":\"\",\"srid\":null}", TEXT(""), TYPE_GEOMETRY);
    assert_debezium("\"__debezium_unavailable_value\"", absent, TYPE_TEXT);
}

#define assert_native(expected, text, type) \
    assert_debezium(expected, TEXT(text), TYPE_NATIVE, .native_type = (type))

/* tests/e2e/postgres/test_debezium.py has the values that Debezium can encode. */
static void debezium_loses_no_value_that_it_has_no_form_for(void **state)
{
    assert_native("[[1,null],[3,4]]", "[0:1][1:2]={{1,NULL},{3,4}}", "integer[]");
    assert_native("[\"(1,1),(0,0)\",\"(2,2),(0,0)\"]", "{(1,1),(0,0);(2,2),(0,0)}", "box[]");
    assert_native("[\"AP8=\"]", "{\"\\\\x00ff\"}", "bytea[]");
    assert_native("\"178000000 years\"", "178000000 years", "interval");
    assert_native("\"-infinity\"", "-infinity", "interval");
    assert_native("\"{1,\"", "{1,", "integer[]");
}

static struct column columns[] = {
    {"no\"te", TYPE_TEXT, .length = 9, .nullable = true, .source_type = "varchar"},
    {"id", TYPE_INT32, .source_type = "int"},
    {"n", TYPE_INT32, .source_type = "int"},
};
static struct schema table = {.name = {"shop", "t"},
                              .columns = columns,
                              .column_count = COUNT_OF(columns),
                              .key = (size_t[]){1},
                              .key_count = 1};

static void assert_holds(struct span body, const char *part)
{
    if (!strstr(text_of(body), part))
        fail_msg("%s lacks %s", text_of(body), part);
}

static void each_op_has_its_fields(void **state)
{
    struct formatter *formatter = formatter_new(FORMAT_JSON, "s");
    struct event event = event_of(EVENT_UPDATE, &table);
    event.before = (struct value[]){{.kind = VALUE_NULL}, value_int(7), absent};
    event.after = (struct value[]){TEXT("x"), value_int(7), value_int(2)};
    assert_string_equal(
        text_of(format_event(formatter, &event).body),
        "{\"op\":\"u\",\"table\":\"shop.t\",\"version\":1738315800000002,\"position\":\"u:7\","
        "\"committed_at\":\"2025-01-31T09:30:00.000000Z\",\"key\":{\"id\":7},"
        "\"before\":{\"no\\\"te\":null,\"id\":7},\"after\":{\"no\\\"te\":\"x\",\"id\":7,\"n\":2},"
        "\"id\":\"00000000000000ab-9\",\"transaction\":1738315800000001,\"deleted\":false}");
    struct span body = format_key_only(formatter, &event).body;
    assert_holds(body, "\"before\":{\"id\":7},\"after\":{\"id\":7},");
    assert_holds(body, "\"oversize\":true");

    event.op = EVENT_SCHEMA;
    event.former = (struct table_name){"shop", "old"};
    event.origins = (size_t[]){ORIGIN_NONE, 0, 2};
    event.former_names = (const char *[]){NULL, "id", "m"};
    struct formatted formatted = format_event(formatter, &event);
    assert_null(formatted.key.bytes);
    assert_holds(formatted.body, "\"key\":null,\"before\":null,\"after\":null");
    assert_holds(formatted.body, "\"former_table\":\"shop.old\"");
    assert_holds(formatted.body,
                 "\"nullable\":true,\"length\":9,\"former_name\":null,\"fill\":\"x\"}");
    assert_holds(formatted.body,
                 "\"former_name\":\"m\",\"former_index\":2}],\"key_columns\":[\"id\"]}");

    event = event_of(EVENT_NOTICE, &table);
    event.notice = NOTICE_FAILED;
    event.text = "why";
    event.committed_us = 0;
    body = format_event(formatter, &event).body;
    assert_holds(body, "\"committed_at\":null");
    assert_holds(body, "\"notice\":\"failed\",\"text\":\"why\"}");
    formatter_free(formatter);
}

static void debezium_has_tombstones_and_no_notices(void **state)
{
    struct formatter *formatter = formatter_new(FORMAT_DEBEZIUM, "s");
    struct event event = event_of(EVENT_DELETE, &table);
    event.before = (struct value[]){TEXT("x"), value_int(7), absent};
    struct formatted formatted = format_event(formatter, &event);
    assert_true(formatted.tombstone);
    assert_string_equal(text_of(formatted.key), "{\"id\":7}");
    assert_holds(formatted.body, "{\"before\":{\"no\\\"te\":\"x\",\"id\":7},\"after\":null,");
    event = event_of(EVENT_NOTICE, &table);
    assert_null(format_event(formatter, &event).body.bytes);
    formatter_free(formatter);
}

static void wal2json_gives_mysqls_values_the_warehouses_types(void **state)
{
    struct column typed[] = {
        {"id", TYPE_UINT64},       {"a", TYPE_BIT, 4}, {"b", TYPE_TIME},  {"c", TYPE_VECTOR},
        {"d", TYPE_DECIMAL, 4, 2}, {"e", TYPE_DATE},   {"f", TYPE_BYTES}, {"g", TYPE_TEXT},
    };
    struct schema schema = {.name = {"d", "t"},
                            .columns = typed,
                            .column_count = COUNT_OF(typed),
                            .key = (size_t[]){0},
                            .key_count = 1};
    struct event event = event_of(EVENT_UPDATE, &schema);
    event.before = event.after = (struct value[]){value_int(-1),
                                                  value_int(5),
                                                  value_int(-3020399000000),
                                                  TEXT("\0\0\0\x3f\0\0\x80\xbf"),
                                                  TEXT("-0.50"),
                                                  CIVIL(TYPE_DATE, 0),
                                                  TEXT("\xff\0"),
                                                  absent};
    struct formatter *formatter = formatter_new(FORMAT_WAL2JSON, "s");
    assert_string_equal(
        text_of(format_event(formatter, &event).body),
        "{\"nextlsn\":\"u:7\",\"timestamp\":\"2025-01-31 09:30:00+00\",\"change\":[{"
        "\"kind\":\"update\",\"schema\":\"d\",\"table\":\"t\","
        "\"columnnames\":[\"id\",\"a\",\"b\",\"c\",\"d\",\"e\",\"f\"],"
        "\"columntypes\":[\"numeric(20,0)\",\"bit(4)\",\"interval\",\"real[]\",\"numeric(4,2)\","
        "\"date\",\"bytea\"],\"columnvalues\":[18446744073709551615,\"0101\",\"-838:59:59\","
        "\"{0.5,-1}\",-0.50,\"0000-00-00\",\"ff00\"],\"oldkeys\":{\"keynames\":[\"id\"],"
        "\"keytypes\":[\"numeric(20,0)\"],\"keyvalues\":[18446744073709551615]}}]}");
    struct formatted key_only = format_key_only(formatter, &event);
    assert_string_equal(text_of(key_only.key), "{\"id\":18446744073709551615}");
    assert_holds(key_only.body, "\"columnnames\":[\"id\"],");
    assert_holds(key_only.body, "\"oversize\":true");
    event = event_of(EVENT_NOTICE, &schema);
    assert_null(format_event(formatter, &event).body.bytes);
    formatter_free(formatter);
}

static void a_wide_row_is_one_messagepack_map(void **state)
{
    struct column wide[20];
    struct value row[COUNT_OF(wide)];
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        wide[i] = (struct column){"c", TYPE_TEXT};
        row[i] = i ? TEXT("a\n\xff") : absent;
    }
    struct schema schema = {.name = {"d", "t"}, .columns = wide, .column_count = COUNT_OF(wide)};
    struct event event = event_of(EVENT_COPIED, &schema);
    event.after = row;
    struct formatter *formatter = formatter_new(FORMAT_MSGPACK, "s");
    struct span body = format_event(formatter, &event).body;

    msgpack_unpacked read;
    msgpack_unpacked_init(&read);
    size_t size = 0;
    assert_int_equal(msgpack_unpack_next(&read, (const char *)body.bytes, body.size, &size),
                     MSGPACK_UNPACK_SUCCESS);
    assert_int_equal(size, body.size);
    msgpack_object_map after = read.data.via.map.ptr[7].val.via.map;
    assert_int_equal(after.size, 19);
    assert_int_equal(after.ptr[18].val.via.str.size, 5);
    assert_memory_equal(after.ptr[18].val.via.str.ptr, "a\n\xef\xbf\xbd", 5);
    msgpack_unpacked_destroy(&read);
    formatter_free(formatter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact),
        cmocka_unit_test(floats_read_back),
        cmocka_unit_test(days_agree_with_the_c_library),
        cmocka_unit_test(times_have_their_scale_and_bad_dates_their_numbers),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(debezium_has_its_own_encodings),
        cmocka_unit_test(debezium_loses_no_value_that_it_has_no_form_for),
        cmocka_unit_test(each_op_has_its_fields),
        cmocka_unit_test(debezium_has_tombstones_and_no_notices),
        cmocka_unit_test(wal2json_gives_mysqls_values_the_warehouses_types),
        cmocka_unit_test(a_wide_row_is_one_messagepack_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
