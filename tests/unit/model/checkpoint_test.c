#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/mem.h"
#include "model/checkpoint.h"
#include "sample.h"

static void pack_sample(struct buffer *out)
{
    struct table *table = table_new(7, (struct table_name){"shop", "orders"});
    table->state = TABLE_FAILED;
    table->epoch = 1ULL << 40;
    table->schema = sample_schema();
    table->copy = (struct copy){sample_schema(), mem_strdup("from"), NULL, INT64_MAX, 99, true};
    table->copies = 3;
    table->published = table->retry = table->dirty = true;
    table->reason = mem_strdup("altered");
    table->error = mem_strdup("denied");
    table->denied = DENIED_ONCE;
    table_pack(table, out);
    table_free(table);
}

static void stored_fields_survive_packing(void **state)
{
    struct buffer packed = {0};
    struct error err;
    pack_sample(&packed);
    struct table *back = table_unpack(buffer_span(&packed), &err);
    buffer_free(&packed);
    assert_non_null(back);
    assert_true(table_name_equal(table_name_of(back), (struct table_name){"shop", "orders"}));
    assert_true(back->id == 7 && back->state == TABLE_FAILED && back->epoch == 1ULL << 40);
    assert_true(back->copies == 3 && back->published && back->retry && !back->dirty);
    assert_string_equal(back->reason, "altered");
    assert_string_equal(back->error, "denied");
    assert_int_equal(back->denied, DENIED_ONCE);
    assert_string_equal(back->copy.start, "from");
    assert_null(back->copy.end);
    assert_true(back->copy.version == INT64_MAX && back->copy.expected_rows == 99 &&
                back->copy.one_view);
    struct schema *schema = sample_schema();
    assert_true(schema_equal(back->schema, schema) && schema_equal(back->copy.schema, schema));
    schema_release(schema);
    table_free(back);
}

static void every_truncation_is_refused(void **state)
{
    struct buffer packed = {0};
    pack_sample(&packed);
    for (size_t size = 0; size < packed.size; size++) {
        struct error err;
        assert_null(table_unpack((struct span){packed.bytes, size}, &err));
        assert_int_equal(err.kind, ERROR_DATA);
    }
    buffer_free(&packed);
}

static void settling_forgets_removed_tables(void **state)
{
    static const struct table_name names[] = {{"a", "t"}, {"b", "t"}, {"a", "u"}};
    struct checkpoint checkpoint = {0};
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        checkpoint_add(&checkpoint, table_new(i + 1, names[i]));
    checkpoint_find(&checkpoint, names[0])->removed = true;
    checkpoint_find(&checkpoint, names[2])->dirty = true;
    checkpoint_settle(&checkpoint);
    assert_int_equal(checkpoint.table_count, 2);
    assert_null(checkpoint_find(&checkpoint, names[0]));
    assert_int_equal(checkpoint_find(&checkpoint, names[1])->id, 2);
    assert_false(checkpoint_find(&checkpoint, names[2])->dirty);
    checkpoint_free(&checkpoint);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_fields_survive_packing),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(settling_forgets_removed_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
