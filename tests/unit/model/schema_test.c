#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sample.h"

static struct schema *round_trip(const struct schema *schema, struct error *err)
{
    struct buffer packed = {0};
    schema_pack(schema, &packed);
    struct schema *back = schema_unpack(buffer_span(&packed), err);
    buffer_free(&packed);
    return back;
}

static void every_field_survives_packing(void **state)
{
    struct error err;
    struct schema *schema = sample_schema();
    struct schema *back = round_trip(schema, &err);
    assert_non_null(back);
    assert_true(schema_equal(back, schema));
    const struct column *columns = back->columns;
    assert_true(columns[0].precision == 65 && columns[0].scale == 30 && columns[0].is_unsigned);
    assert_true(columns[1].length == UINT32_MAX && columns[1].nullable && columns[1].generated);
    assert_null(columns[1].charset);
    assert_string_equal(columns[2].collation, "latin1_bin");
    assert_memory_equal(columns[2].labels[0].bytes, "a\0b", 3);
    assert_non_null(columns[2].labels[1].bytes);
    assert_null(columns[2].labels[2].bytes);
    assert_true(back->key_count == 2 && back->key[0] == 2 && back->hidden_columns == 1);
    assert_string_equal(back->foreign_keys[0].parent_columns[1], "b");
    assert_int_equal(back->foreign_keys[0].on_update, KEY_ACTION_SET_NULL);
    assert_string_equal(back->engine, "InnoDB");
    schema_release(back);
    schema_release(schema);
}

static void every_truncation_is_refused(void **state)
{
    struct schema *schema = sample_schema();
    struct buffer packed = {0};
    schema_pack(schema, &packed);
    for (size_t size = 0; size < packed.size; size++) {
        struct error err;
        assert_null(schema_unpack((struct span){packed.bytes, size}, &err));
        assert_int_equal(err.kind, ERROR_DATA);
    }
    buffer_free(&packed);
    schema_release(schema);
}

static void a_key_outside_the_columns_is_refused(void **state)
{
    struct error err;
    struct schema *schema = sample_schema();
    schema->column_count = 2;
    assert_null(round_trip(schema, &err));
    assert_int_equal(err.kind, ERROR_DATA);
    schema_release(schema);
}

static void a_clone_changes_alone(void **state)
{
    struct schema *schema = sample_schema();
    struct schema *clone = schema_clone(schema);
    assert_true(schema_equal(clone, schema));
    clone->foreign_keys[0].on_delete = clone->foreign_keys[0].on_update = KEY_ACTION_NONE;
    assert_false(schema_equal(clone, schema));
    assert_true(schema_has_cascades(schema));
    assert_false(schema_has_cascades(clone));
    schema_release(clone);
    schema_release(schema);
}

static void names_that_join_alike_get_different_keys(void **state)
{
    struct buffer a = {0};
    struct buffer b = {0};
    table_name_key((struct table_name){"a.b", "c"}, &a);
    table_name_key((struct table_name){"a", "b.c"}, &b);
    assert_int_equal(a.size, b.size);
    assert_memory_not_equal(a.bytes, b.bytes, a.size);
    buffer_free(&a);
    buffer_free(&b);
}

static void shapes_that_no_table_has_are_refused(void **state)
{
    struct error err;
    struct schema *schema = sample_schema();
    struct foreign_key key = schema->foreign_keys[0];
    key.column_count = 0;
    schema->foreign_keys = &key;
    assert_null(round_trip(schema, &err));
    schema->foreign_key_count = 0;
    schema->column_count = SCHEMA_MAX_COLUMNS + 1;
    schema->columns = arena_new(&schema->arena, schema->column_count, sizeof *schema->columns);
    for (size_t i = 0; i < schema->column_count; i++)
        schema->columns[i].name = "c";
    assert_null(round_trip(schema, &err));
    assert_int_equal(err.kind, ERROR_DATA);
    schema->column_count--;
    struct schema *widest = round_trip(schema, &err);
    assert_non_null(widest);
    schema_release(widest);
    schema_release(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_survives_packing),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_key_outside_the_columns_is_refused),
        cmocka_unit_test(a_clone_changes_alone),
        cmocka_unit_test(names_that_join_alike_get_different_keys),
        cmocka_unit_test(shapes_that_no_table_has_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
