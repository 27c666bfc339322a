#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "pipeline/event_trace.h"

#define ROW(id, v) ((const struct value[]){value_int(id), value_int(v)})
#define ONLY_V(v) ((const struct value[]){{.kind = VALUE_ABSENT}, value_int(v)})
#define INSERT(s, row)                                    \
    {                                                     \
        .op = EVENT_INSERT, .schema = (s), .after = (row) \
    }
#define UPDATE(s, was, is)                                                \
    {                                                                     \
        .op = EVENT_UPDATE, .schema = (s), .before = (was), .after = (is) \
    }
#define DELETE(s, row)                                     \
    {                                                      \
        .op = EVENT_DELETE, .schema = (s), .before = (row) \
    }
#define CASCADE(s, row)                                                              \
    {                                                                                \
        .op = EVENT_NOTICE, .notice = NOTICE_CASCADE, .schema = (s), .before = (row) \
    }
#define FATES(events, live) fates(events, COUNT_OF(events), live)

static struct schema *schemas[8];
static size_t schema_count;
static struct checkpoint checkpoint;
static struct recipient output;
static struct event_trace traced; /* the last one, freed */

static bool parse(void *context, struct schema *schema, size_t column, const char *text,
                  struct arena *arena, struct value *out, struct error *failure)
{
    *out = value_int(strtoll(text, NULL, 10));
    return true;
}

static const struct row_name ONE = {
    .columns = (const char *[]){"id"}, .texts = (const char *[]){"1"}, .count = 1, .parse = parse};

static struct schema *table(const char *name, const char *first, const char *second, bool keyed)
{
    struct schema *schema = schemas[schema_count++] = schema_new((struct table_name){"app", name});
    schema->columns = arena_new(&schema->arena, 2, sizeof *schema->columns);
    schema->columns[0].name = first;
    schema->columns[1].name = second;
    schema->column_count = 2;
    schema->key = arena_new(&schema->arena, 1, sizeof *schema->key);
    schema->key_count = keyed;
    return schema;
}

static int reset(void **state)
{
    while (schema_count)
        schema_release(schemas[--schema_count]);
    checkpoint_free(&checkpoint);
    output = (struct recipient){.delivered = UINT64_MAX};
    return 0;
}

/* A letter for each event of app.t's row 1: it stays (-), goes, keeps its key, loses its before. */
static const char *fates(struct event *events, size_t count, bool live)
{
    static char letters[16];
    output.passed = 0;
    traced = (struct event_trace){.name = &ONE,
                                  .is_checked = true,
                                  .checkpoint = &checkpoint,
                                  .table = {"app", "t"},
                                  .recipients = &output,
                                  .recipient_count = 1};
    do {
        for (size_t i = 0; i < 2 * count; i++) { /* an eraser may show an event twice */
            events[i / 2].sequence = i / 2 + 1;
            event_trace_survey(&traced, &events[i / 2]);
        }
    } while (event_trace_rewind(&traced));
    for (size_t i = 0; i < count; i++)
        letters[i] = "-gkb"[event_trace_judge(&traced, &events[i], live)];
    letters[count] = '\0';
    event_trace_free(&traced);
    return letters;
}

static void a_delete_stays_as_a_key_while_an_output_is_yet_to_send_it(void **state)
{
    struct schema *t = table("t", "id", "v", true);
    struct event events[] = {INSERT(t, ROW(1, 5)), INSERT(t, ROW(2, 1)),
                             INSERT(table("other", "id", "v", true), ROW(1, 5)),
                             UPDATE(t, ROW(1, 5), ROW(1, 6)), DELETE(t, ROW(1, 6))};
    assert_string_equal(FATES(events, false), "g--gg");
    assert_int_equal(traced.seen.copies, 0);
    assert_false(traced.kept_deletion);
    output.delivered = 4;
    assert_string_equal(FATES(events, false), "g--gk");
    assert_true(traced.kept_deletion);
    assert_int_equal(output.passed, 2);
}

static void a_live_row_keeps_only_its_present_state(void **state)
{
    struct schema *t = table("t", "id", "v", true);
    struct event events[] = {INSERT(t, ROW(1, 5)), UPDATE(t, ROW(1, 5), ROW(1, 6))};
    assert_string_equal(FATES(events, true), "gb");
    assert_int_equal(traced.seen.copies, 1);
    assert_string_equal(fates(events, 1, true), "-");
    assert_string_equal(FATES(events, false), "gg");
}

static void the_row_is_found_under_earlier_names(void **state)
{
    struct schema *first = table("draft", "v", "id", true);
    struct schema *swapped = table("draft", "id", "v", true);
    struct schema *older = table("t", "id", "v", true);
    const size_t origins[] = {0, 1};
    struct event events[] = {
        INSERT(first, ROW(1, 5)),
        INSERT(first, ROW(5, 1)),
        INSERT(older, ROW(1, 5)),
        {.op = EVENT_SCHEMA, .schema = swapped, .former = first->name, .origins = origins},
        {.op = EVENT_SCHEMA, .schema = table("old", "id", "v", true), .former = older->name},
        {.op = EVENT_SCHEMA, .schema = table("t", "id", "v", true), .former = first->name},
    };
    assert_string_equal(FATES(events, false), "g-g---");
    checkpoint_add(&checkpoint, table_new(1, (struct table_name){"app", "old"}));
    assert_string_equal(FATES(events, false), "g-----");
}

static void events_that_lack_the_column_are_counted(void **state)
{
    struct event events[] = {INSERT(table("t", "code", "v", true), ROW(1, 1))};
    assert_string_equal(FATES(events, false), "-");
    assert_int_equal(traced.seen.unsearched, 1);
}

static void only_a_cascade_that_may_reach_the_row_ends_it(void **state)
{
    struct schema *t = table("t", "id", "v", true);
    struct event events[] = {INSERT(t, ROW(1, 5)), CASCADE(t, ONLY_V(6)), CASCADE(t, ONLY_V(5))};
    fates(events, 2, false);
    assert_int_equal(traced.seen.copies, 1);
    FATES(events, false);
    assert_int_equal(traced.seen.copies, 0);
}

static void with_no_key_unsent_events_stay_whole(void **state)
{
    struct schema *t = table("t", "id", "v", false);
    struct event events[] = {INSERT(t, ROW(1, 5)), INSERT(t, ROW(1, 5)), DELETE(t, ROW(1, 5)),
                             UPDATE(t, ROW(1, 5), ROW(0, 0))};
    assert_string_equal(fates(events, 3, true), "---");
    assert_int_equal(traced.seen.copies, 1);
    assert_string_equal(FATES(events, false), "gggb");
    assert_int_equal(traced.seen.copies, 0);
    output.delivered = 2;
    assert_string_equal(FATES(events, false), "gg--");
    assert_int_equal(traced.unsent, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_delete_stays_as_a_key_while_an_output_is_yet_to_send_it, reset),
        cmocka_unit_test_setup(a_live_row_keeps_only_its_present_state, reset),
        cmocka_unit_test_setup(the_row_is_found_under_earlier_names, reset),
        cmocka_unit_test_setup(events_that_lack_the_column_are_counted, reset),
        cmocka_unit_test_setup(only_a_cascade_that_may_reach_the_row_ends_it, reset),
        cmocka_unit_test_setup(with_no_key_unsent_events_stay_whole, reset),
    };
    return cmocka_run_group_tests(tests, NULL, reset);
}
