#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/mem.h"
#include "model/record.h"

static const uint8_t blob[300] = {1, 0, 2};

static const struct value row[] = {
    {.kind = VALUE_NULL},
    {.kind = VALUE_ABSENT},
    {.kind = VALUE_BAD_DATE},
    {.kind = VALUE_BAD_DATE, .integer = 20240230},
    {.kind = VALUE_INT, .integer = INT64_MIN},
    {.kind = VALUE_INT, .integer = -1},
    {.kind = VALUE_INT, .integer = INT64_MAX},
    {.kind = VALUE_REAL, .real = -0.0},
    {.kind = VALUE_REAL, .real = 3.0},
    {.kind = VALUE_REAL, .real = INFINITY},
    {.kind = VALUE_BYTES},
    {.kind = VALUE_BYTES, .bytes = blob, .size = sizeof blob},
};

static const struct record records[] = {
    {RECORD_BEGIN, .time_us = 1700000000000001},
    {RECORD_INSERT, 1, .after = row, .value_count = COUNT_OF(row)},
    {RECORD_UPDATE, UINT64_MAX, .before = row, .after = row + 6, .value_count = 6},
    {RECORD_DELETE, 300, .before = row, .value_count = COUNT_OF(row)},
    {RECORD_RECOPY, 4, .name = {"d", "t"}, .text = "it was altered"},
    {RECORD_DROP, 5, .name = {"d", "t"}},
    {RECORD_TOUCH, .name = {"d.b", "t\n🌊"}},
    {RECORD_GAP, .text = "the log was purged"},
};

static void assert_same_row(const struct value *got, const struct value *wanted, size_t count)
{
    assert_int_equal(got == NULL, wanted == NULL);
    for (size_t i = 0; wanted && i < count; i++)
        assert_true(value_equal(&got[i], &wanted[i]));
}

static void records_come_back_in_order(void **state)
{
    struct buffer packed = {0};
    for (size_t i = 0; i < COUNT_OF(records); i++)
        record_pack(&records[i], &packed);
    struct record_reader *reader = record_reader_new();
    struct cursor in = {packed.bytes, packed.size};
    for (const struct record *wanted = records; wanted < records + COUNT_OF(records); wanted++) {
        struct record got;
        struct error err;
        assert_true(record_unpack(reader, &in, &got, &err));
        assert_int_equal(got.kind, wanted->kind);
        assert_int_equal(got.epoch, wanted->epoch);
        assert_int_equal(got.time_us, wanted->time_us);
        assert_int_equal(got.value_count, wanted->value_count);
        assert_same_row(got.before, wanted->before, wanted->value_count);
        assert_same_row(got.after, wanted->after, wanted->value_count);
        if (wanted->text)
            assert_string_equal(got.text, wanted->text);
        if (wanted->name.db)
            assert_true(table_name_equal(got.name, wanted->name));
    }
    assert_int_equal(in.left, 0);
    record_reader_free(reader);
    buffer_free(&packed);
}

static void rows_are_found_after_an_epoch_of_any_width(void **state)
{
    const uint64_t epochs[] = {1, 127, 128, 256, 65536, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(epochs); i++) {
        struct value seven = value_int(7);
        struct buffer packed = {0};
        record_pack(&(struct record){RECORD_INSERT, epochs[i], .after = &seven, .value_count = 1},
                    &packed);
        struct span rows = record_rows(buffer_span(&packed));
        assert_int_equal(rows.size, 2);
        assert_memory_equal(rows.bytes, "\x91\x07", 2);
        buffer_free(&packed);
    }
}

static void every_truncation_is_refused(void **state)
{
    struct record_reader *reader = record_reader_new();
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        struct buffer packed = {0};
        record_pack(&records[i], &packed);
        for (size_t size = 0; size < packed.size; size++) {
            /* A copy of the exact size lets a sanitizer see a read past the end. */
            uint8_t *cut = memcpy(mem_new(size, 1), packed.bytes, size);
            struct record got;
            struct error err;
            assert_false(record_unpack(reader, &(struct cursor){cut, size}, &got, &err));
            assert_int_equal(err.kind, ERROR_DATA);
            free(cut);
        }
        buffer_free(&packed);
    }
    record_reader_free(reader);
}

static void rows_of_two_lengths_are_refused(void **state)
{
    static const uint8_t updates[][6] = {
        {0x94, RECORD_UPDATE, 1, 0x90, 0x91, 7},
        {0x94, RECORD_UPDATE, 1, 0x91, 7, 0x90},
    };
    struct record_reader *reader = record_reader_new();
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        struct cursor in = {updates[i], sizeof updates[i]};
        struct record record;
        struct error err;
        assert_false(record_unpack(reader, &in, &record, &err));
        assert_int_equal(err.kind, ERROR_DATA);
    }
    record_reader_free(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_two_lengths_are_refused),
        cmocka_unit_test(records_come_back_in_order),
        cmocka_unit_test(rows_are_found_after_an_epoch_of_any_width),
        cmocka_unit_test(every_truncation_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
