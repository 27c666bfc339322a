#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mysql/binlog/json.h"
#include "mysql/binlog/json_diff.h"

/* rows_test.c has differences that a server wrote. These are the ones that it never would. */

enum {
    REPLACE,
    INSERT,
    REMOVE,
};

static struct error err;

/* The new value is always `true`. */
static void add_difference(struct buffer *out, uint8_t operation, const char *path)
{
    buffer_add_byte(out, operation);
    buffer_add_byte(out, (uint8_t)strlen(path));
    buffer_add_text(out, path);
    if (operation != REMOVE)
        buffer_add_text(out, "\x02\x04\x01");
}

static void expect(uint8_t operation, const char *path, const char *wanted)
{
    struct buffer document = {0};
    struct buffer difference = {0};
    buffer_add_text(&document, "{\"b\": [1, \"]\\\"\"], \"cc\": {}}");
    add_difference(&difference, operation, path);
    bool ok = json_diff_apply(&document, buffer_span(&difference), 80402, &err);
    assert_int_equal(ok, wanted != NULL);
    if (wanted)
        assert_string_equal(buffer_text(&document), wanted);
    else
        assert_int_equal(err.kind, operation > REMOVE ? ERROR_DATA : ERROR_STALE);
    buffer_free(&document);
    buffer_free(&difference);
}

static void only_a_difference_that_fits_is_applied(void **state)
{
    expect(REPLACE, "$.b[last]", "{\"b\": [1, true], \"cc\": {}}");
    expect(INSERT, "$.z", "{\"b\": [1, \"]\\\"\"], \"z\": true, \"cc\": {}}");
    expect(REMOVE, "$.b", "{\"cc\": {}}");
    static const char *const nowhere[] = {
        "",     "$",      "$.",       "$.a",   "$[0]",      "$.b[2]",   "$.b[last-2]",
        "$.b[", "$.b[*]", "$.b[0].x", "$.\"b", "$.\"\\x\"", "$.cc.x.y", "$.b[18446744073709551616]",
    };
    for (size_t i = 0; i < COUNT_OF(nowhere); i++) {
        expect(REPLACE, nowhere[i], NULL);
        expect(REMOVE, nowhere[i], NULL);
    }
    expect(INSERT, "$.b", NULL);
    expect(INSERT, "$.a.b", NULL);
    expect(REMOVE + 1, "$.b", NULL);
}

static void too_much_work_is_refused(void **state)
{
    enum {
        PADDING_BYTES = 1024 * 1024
    };
    struct buffer document = {0};
    struct buffer differences = {0};
    buffer_add_text(&document, "[1, \"");
    memset(buffer_extend(&document, PADDING_BYTES), 'x', PADDING_BYTES);
    buffer_add_text(&document, "\"]");
    for (size_t i = 0; i < JSON_DIFF_MAX_WORK_BYTES / PADDING_BYTES; i++)
        add_difference(&differences, REPLACE, "$[0]");
    assert_false(json_diff_apply(&document, buffer_span(&differences), 80402, &err));
    assert_int_equal(err.kind, ERROR_STALE);
    assert_non_null(strstr(err.message, "1 GB"));
    buffer_free(&document);
    buffer_free(&differences);
}

static void differences_cannot_nest_past_the_limit(void **state)
{
    struct buffer document = {0};
    struct buffer path = {0};
    struct buffer difference = {0};
    buffer_add_text(&document, "[]");
    buffer_add_text(&path, "$");
    for (size_t depth = 2; depth <= JSON_MAX_DEPTH + 1; depth++) {
        buffer_add_text(&path, "[0]");
        difference.size = 0;
        buffer_add(&difference, (uint8_t[]){INSERT, 252}, 2);
        buffer_add_le(&difference, path.size, 2);
        buffer_add(&difference, path.bytes, path.size);
        buffer_add(&difference, "\x05\x02\0\0\x04\0", 6); /* an empty array */
        assert_int_equal(json_diff_apply(&document, buffer_span(&difference), 80402, &err),
                         depth <= JSON_MAX_DEPTH);
    }
    assert_non_null(strstr(err.message, "nested more than"));
    buffer_free(&document);
    buffer_free(&path);
    buffer_free(&difference);
}

static void a_text_over_the_limit_is_refused(void **state)
{
    struct buffer document = {.size = JSON_MAX_TEXT_BYTES + 1};
    assert_false(json_diff_apply(&document, (struct span){0}, 80402, &err));
    assert_non_null(strstr(err.message, "larger than 1 GB"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_difference_that_fits_is_applied),
        cmocka_unit_test(too_much_work_is_refused),
        cmocka_unit_test(differences_cannot_nest_past_the_limit),
        cmocka_unit_test(a_text_over_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
