#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/copy/line.h"

/* COPY (SELECT NULL, '', '\N', E'\b\f\n\r\t\013\\', 'é') TO STDOUT */
static const char LINE[] = "\\N\t\t\\\\N\t\\b\\f\\n\\r\\t\\v\\\\\té\n";
static const char *const TEXTS[] = {NULL, "", "\\N", "\b\f\n\r\t\v\\", "é"};

/* On the heap, so that a sanitizer sees any read past the end. */
static bool splits(const char *text, size_t size, size_t count)
{
    struct span fields[COUNT_OF(TEXTS) + 1];
    uint8_t *line = mem_new(size + !size, 1);
    memcpy(line, text, size);
    bool ok = pgs_copy_line_split(line, size, fields, count);
    free(line);
    return ok;
}

static void escapes_are_undone(void **state)
{
    (void)state;
    uint8_t line[sizeof LINE];
    struct span fields[COUNT_OF(TEXTS)];
    memcpy(line, LINE, sizeof LINE);
    assert_true(pgs_copy_line_split(line, strlen(LINE), fields, COUNT_OF(TEXTS)));
    assert_null(fields[0].bytes);
    for (size_t i = 1; i < COUNT_OF(TEXTS); i++) {
        assert_non_null(fields[i].bytes);
        assert_true(
            span_equal(fields[i], (struct span){(const uint8_t *)TEXTS[i], strlen(TEXTS[i])}));
    }
    assert_true(splits("\n", 1, 0));
    assert_true(splits("\n", 1, 1));
}

static void other_lines_are_refused(void **state)
{
    (void)state;
    for (size_t size = 0; size < strlen(LINE); size++)
        assert_false(splits(LINE, size, COUNT_OF(TEXTS)));
    for (size_t count = 0; count <= COUNT_OF(TEXTS) + 1; count++)
        assert_int_equal(splits(LINE, strlen(LINE), count), count == COUNT_OF(TEXTS));
    assert_false(splits("a\\\n", 3, 1));
    assert_false(splits("a\\N\n", 4, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_are_undone),
        cmocka_unit_test(other_lines_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
