#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "postgres/source/catalog/table.h"

/* The caller releases it. */
static struct schema *sealed(void)
{
    struct column column = {.name = "m", .type = TYPE_TEXT};
    uint64_t traits[] = {1, UINT64_MAX};
    struct pgs_column extras = {
        .attnum = 3, .typmod = -1, .type_sql = "app.mood", .traits = traits, .trait_count = 2};
    struct pgs_leaf_column in_leaf = {.attnum = 1, .version = UINT32_MAX};
    struct pgs_leaf leaf = {.oid = 7, .name = {"app", "p1"}, .membership = 9, .columns = &in_leaf};
    struct pgs_table table = {.schema = schema_new((struct table_name){"app", "p"}),
                              .oid = UINT32_MAX,
                              .columns = &extras,
                              .leaves = &leaf,
                              .leaf_count = 1};
    table.schema->columns = &column;
    table.schema->column_count = 1;
    pgs_table_seal(&table);
    struct schema *stored = schema_clone(table.schema);
    schema_release(table.schema);
    return stored;
}

static void a_table_comes_back_from_its_schema(void **state)
{
    struct error err;
    struct schema *schema = sealed();
    struct pgs_table *table = pgs_table_from_schema(schema, &err);
    assert_non_null(table);
    assert_int_equal(table->oid, UINT32_MAX);
    assert_int_equal(table->columns[0].typmod, -1);
    assert_string_equal(table->columns[0].type_sql, "app.mood");
    assert_int_equal(table->columns[0].traits[1], UINT64_MAX);
    assert_null(pgs_table_leaf(table, 8));
    assert_int_equal(pgs_table_leaf(table, 7)->membership, 9);
    assert_int_equal(pgs_table_leaf(table, 7)->columns[0].version, UINT32_MAX);
    pgs_table_free(table);
    schema_release(schema);
}

static void notes_that_are_cut_short_are_stale(void **state)
{
    struct schema *schema = sealed();
    while (schema->source_notes.size) {
        struct error err;
        schema->source_notes.size--;
        assert_null(pgs_table_from_schema(schema, &err));
        assert_int_equal(err.kind, ERROR_STALE);
    }
    schema_release(schema);
}

static void widening_goes_one_way(void **state)
{
    static const struct {
        struct column narrow, wide;
    } cases[] = {
        {{.type = TYPE_INT16}, {.type = TYPE_INT64}},
        {{.type = TYPE_INT32}, {.type = TYPE_DECIMAL, .precision = 12, .scale = 2}},
        {{.type = TYPE_INT64}, {.type = TYPE_DECIMAL}},
        {{.type = TYPE_DECIMAL, .precision = 5, .scale = 2},
         {.type = TYPE_DECIMAL, .precision = 6, .scale = 2}},
        {{.type = TYPE_DECIMAL, .precision = 5, .scale = 2}, {.type = TYPE_DECIMAL}},
        {{.type = TYPE_FLOAT}, {.type = TYPE_DOUBLE}},
        {{.type = TYPE_TEXT, .length = 5}, {.type = TYPE_TEXT, .length = 6}},
        {{.type = TYPE_TEXT, .length = 5}, {.type = TYPE_TEXT}},
        {{.type = TYPE_TIMESTAMP, .scale = 3}, {.type = TYPE_TIMESTAMP, .scale = 6}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!pgs_widens(&cases[i].narrow, &cases[i].wide) ||
            pgs_widens(&cases[i].wide, &cases[i].narrow))
            fail_msg("case %zu", i);
}

/* The server makes each of these changes without a rewrite. */
static void a_change_of_text_is_no_widening(void **state)
{
    struct column cidr = {.type = TYPE_NATIVE, .native_type = "cidr"};
    struct column inet = {.type = TYPE_NATIVE, .native_type = "inet"};
    struct column local = {.type = TYPE_DATETIME};
    struct column instant = {.type = TYPE_TIMESTAMP};
    assert_false(pgs_widens(&cidr, &inet));
    assert_false(pgs_widens(&local, &instant));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_comes_back_from_its_schema),
        cmocka_unit_test(notes_that_are_cut_short_are_stale),
        cmocka_unit_test(widening_goes_one_way),
        cmocka_unit_test(a_change_of_text_is_no_widening),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
