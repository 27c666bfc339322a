#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/error.h"

static void assert_text(const struct error *err, const char *wanted)
{
    char *text = error_text(err);
    assert_string_equal(text, wanted);
    free(text);
}

static void parts_join_into_sentences(void **state)
{
    struct error err;
    assert_false(error_set(&err, ERROR_SETUP, "cannot read %s", "100%"));
    assert_false(error_context(&err, "table %d", 7));
    assert_text(&err, "table 7: cannot read 100%");
    assert_false(error_detail(&err, "It is locked."));
    assert_false(error_hint(&err, "Unlock it."));
    assert_text(&err, "table 7: cannot read 100%. It is locked. Unlock it.");
}

static void set_starts_afresh_and_may_quote_the_old_error(void **state)
{
    struct error err = {.table_id = 7, .message = "old", .detail = "Why.", .hint = "How."};
    error_set(&err, ERROR_DATA, "not %s", err.message);
    assert_text(&err, "not old");
    assert_int_equal(err.kind, ERROR_DATA);
    assert_int_equal(err.table_id, 0);
}

static void truncation_keeps_characters_whole(void **state)
{
    struct buffer waves = {0};
    for (int i = 0; i < 200; i++)
        buffer_add_text(&waves, "🌊");
    for (int indent = 0; indent < 4; indent++) {
        struct error err;
        error_set(&err, ERROR_DATA, "%*s%s", indent, "", buffer_text(&waves));
        size_t size = strlen(err.message);
        assert_in_range(size, sizeof err.message - 4, sizeof err.message - 1);
        assert_string_equal(err.message + size - 4, "🌊");
    }
    buffer_free(&waves);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_join_into_sentences),
        cmocka_unit_test(set_starts_afresh_and_may_quote_the_old_error),
        cmocka_unit_test(truncation_keeps_characters_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
