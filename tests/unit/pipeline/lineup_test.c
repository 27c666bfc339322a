#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pipeline/lineup.h"

static bool add_to_text(void *context, const struct event *event, struct error *err)
{
    buffer_add(context, event->after[0].bytes, event->after[0].size);
    buffer_add_text(context, event->provenance->position);
    return true;
}

static void events_come_back_around_their_cascades(void **state)
{
    struct schema *schema = schema_new((struct table_name){"d", "t"});
    schema->columns = arena_new(&schema->arena, 1, sizeof *schema->columns);
    schema->column_count = 1;
    char letter[] = "a";
    char position[] = "1";
    struct provenance provenance = {"mysql", position, "", ""};
    struct value row = value_bytes(letter, 1);
    struct event event = {.provenance = &provenance, .schema = schema, .after = &row};
    struct lineup lineup = {0};
    for (int i = 0; i < 3; i++, letter[0]++, position[0]++) {
        lineup_add_cascade(&lineup, ++event.version, &provenance, NULL);
        event.version++;
        lineup_add(&lineup, &event);
    }

    struct buffer text = {0};
    struct error err;
    assert_true(lineup_pass(&lineup, 3, add_to_text, &text, &err));
    assert_string_equal(buffer_text(&text), "a1");
    assert_string_equal(lineup.provenance->position, "2");
    assert_true(lineup_pass(&lineup, 4, add_to_text, &text, &err));
    assert_string_equal(buffer_text(&text), "a1b2");
    lineup_clear(&lineup);
    assert_int_equal(schema->references, 1);
    schema_release(schema);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_around_their_cascades),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
