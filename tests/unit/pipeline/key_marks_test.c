#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pipeline/key_marks.h"

static const struct schema schema = {.column_count = 3, .key = (size_t[]){2, 0}, .key_count = 2};

static void the_first_mark_of_each_key_stays(void **state)
{
    struct key_marks marks = {0};
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 5000; i++) {
            struct value row[] = {value_int(i), value_int(round), value_real(0.5)};
            unsigned mark = 1 + (unsigned)(i + round) % KEY_MARK_MAX;
            assert_int_equal(key_marks_add(&marks, &schema, row, mark), round == 0);
        }
    }
    for (int i = 0; i < 10000; i++) {
        struct value row[] = {value_int(i), {.kind = VALUE_ABSENT}, value_real(0.5)};
        assert_int_equal(key_marks_get(&marks, &schema, row), i < 5000 ? 1 + i % KEY_MARK_MAX : 0);
    }
    key_marks_free(&marks);
}

static void the_parts_of_a_key_do_not_run_together(void **state)
{
    struct key_marks marks = {0};
    struct value one[] = {value_bytes("c", 1), {0}, value_bytes("ab", 2)};
    struct value other[] = {value_bytes("bc", 2), {0}, value_bytes("a", 1)};
    assert_int_equal(key_marks_get(&marks, &schema, one), 0);
    assert_true(key_marks_add(&marks, &schema, one, 1));
    assert_int_equal(key_marks_get(&marks, &schema, other), 0);
    key_marks_free(&marks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_mark_of_each_key_stays),
        cmocka_unit_test(the_parts_of_a_key_do_not_run_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
