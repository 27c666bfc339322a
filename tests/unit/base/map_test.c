#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/map.h"

enum {
    KEY_COUNT = 500,
};

/* Each key is a number, or the same with a zero byte more, so one is a prefix of another. */
static void behaves_like_an_array(void **state)
{
    static char values[64];
    void *model[KEY_COUNT] = {0};
    struct map map = {0};
    size_t count = 0;
    unsigned seed = 1;
    for (int step = 0; step < 100000; step++) {
        size_t at = (size_t)rand_r(&seed) % KEY_COUNT;
        const uint8_t key[] = {(uint8_t)(at / 2), 0};
        size_t size = 1 + at % 2;
        void *value = rand_r(&seed) % 2 ? &values[step % 64] : NULL;
        assert_ptr_equal(map_get(&map, key, size), model[at]);
        void *previous = value ? map_put(&map, key, size, value) : map_remove(&map, key, size);
        assert_ptr_equal(previous, model[at]);
        count += (value != NULL) - (previous != NULL);
        model[at] = value;
        assert_int_equal(map.count, count);
    }
    map_free(&map, NULL);
}

static void count_visit(void *visits)
{
    ++*(int *)visits;
}

static void next_and_free_visit_each_value_once(void **state)
{
    int visits[KEY_COUNT] = {0};
    struct map map = {0};
    for (size_t i = 0; i < KEY_COUNT; i++)
        map_put(&map, &i, sizeof i, &visits[i]);
    size_t at = 0;
    for (void *value = map_next(&map, &at); value; value = map_next(&map, &at))
        count_visit(value);
    map_free(&map, count_visit);
    for (size_t i = 0; i < KEY_COUNT; i++)
        assert_int_equal(visits[i], 2);
    assert_null(map_get(&map, &at, sizeof at));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(behaves_like_an_array),
        cmocka_unit_test(next_and_free_visit_each_value_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
