#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"

static void items_are_aligned_and_never_overlap(void **state)
{
    static const size_t sizes[] = {1, 0, 7, 1000, 8, 16385, 3, 200000, 16384, 65536, 9};
    struct arena arena = {0};
    uint8_t *items[100];
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        size_t size = sizes[i % COUNT_OF(sizes)];
        items[i] = memset(arena_alloc(&arena, size), (int)i, size);
        assert_int_equal((uintptr_t)items[i] % 8, 0);
        total += size;
    }
    for (size_t i = 0; i < COUNT_OF(items); i++)
        for (size_t at = 0; at < sizes[i % COUNT_OF(sizes)]; at++)
            assert_int_equal(items[i][at], i);
    assert_in_range(arena.size, total, 2 * total);
    arena_free(&arena);
    assert_int_equal(arena.size, 0);
}

static void reset_gives_back_all_but_one_block(void **state)
{
    struct arena arena = {0};
    for (int i = 0; i < 1000; i++)
        memset(arena_alloc(&arena, 1000), 0xff, 1000);
    arena_alloc(&arena, 1 << 20);
    arena_reset(&arena);
    assert_in_range(arena.size, 1, 64 * 1024);
    static const uint64_t zeros[100];
    assert_memory_equal(arena_new(&arena, 100, sizeof(uint64_t)), zeros, sizeof zeros);
    arena_free(&arena);

    arena_alloc(&arena, 1 << 20);
    arena_reset(&arena);
    assert_int_equal(arena.size, 0);
}

static void copies_end_with_a_nul(void **state)
{
    struct arena arena = {0};
    assert_string_equal(arena_copy(&arena, "12345678+", 8), "12345678");
    assert_string_equal(arena_copy(&arena, NULL, 0), "");
    assert_string_equal(arena_printf(&arena, "%s.%d", "a", 7), "a.7");
    assert_null(arena_strdup(&arena, NULL));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_are_aligned_and_never_overlap),
        cmocka_unit_test(reset_gives_back_all_but_one_block),
        cmocka_unit_test(copies_end_with_a_nul),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
