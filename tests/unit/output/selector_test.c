#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <inttypes.h>

#include "../config/load.h"
#include "output/selector.h"

#define NONE ORIGIN_NONE

static const struct output *output;
static struct history history;
static struct selector *selector;
static struct error err;
static uint64_t sequence;
static const struct map *present;

/* As after a restart or a replay: only the stored history is left. */
static void restart(uint64_t journal_id, uint64_t passed)
{
    struct buffer stored = {0};
    history_pack(&history, &stored);
    selector_free(selector);
    history_free(&history);
    assert_true(history_unpack(buffer_span(&stored), journal_id, &history, &err));
    buffer_free(&stored);
    selector =
        selector_new((struct viewpoint){.output = output, .history = &history, .present = present});
    sequence = passed;
}

static void reconfigure(const char *keys)
{
    const char *form = "journal = { dir = \"j\"; }; outputs = ({ name = \"o\"; url = \"http://h\";";
    output = load(arena_printf(&arena, "%s %s });", form, keys), 0, &err)->outputs.items;
    restart(1, 0);
}

static void configure(const char *keys)
{
    history_free(&history);
    reconfigure(keys);
}

/* Each letter names a column of integers, and the first is the key. */
static struct schema *table(const char *name, const char *letters)
{
    struct schema *schema = arena_new(&arena, 1, sizeof *schema);
    schema->references = 1;
    schema->name = (struct table_name){"db", name};
    schema->column_count = strlen(letters);
    schema->columns = arena_new(&arena, schema->column_count, sizeof *schema->columns);
    for (size_t i = 0; letters[i]; i++)
        schema->columns[i] =
            (struct column){arena_copy(&arena, letters + i, 1), TYPE_INT32, .source_type = "int"};
    schema->key = arena_new(&arena, 1, sizeof *schema->key);
    schema->key_count = *letters != '\0';
    return schema;
}

/* A digit for each column, or "?" for an absent value. */
static const struct value *row(const char *digits)
{
    struct value *values = digits ? arena_new(&arena, strlen(digits), sizeof *values) : NULL;
    for (size_t i = 0; digits && digits[i]; i++)
        values[i] =
            digits[i] == '?' ? (struct value){.kind = VALUE_ABSENT} : value_int(digits[i] - '0');
    return values;
}

static const char *show_row(const struct schema *schema, const struct value *values)
{
    const char *text = values ? "" : "-";
    for (size_t i = 0; values && i < schema->column_count; i++) {
        const char *value = values[i].kind == VALUE_INT
                                ? arena_printf(&arena, "%" PRId64, values[i].integer)
                            : values[i].kind == VALUE_NULL ? "_"
                                                           : "?";
        text = arena_printf(&arena, "%s%s%s", text, schema->columns[i].name, value);
    }
    return text;
}

static const struct event *last;

/* "OP BEFORE AFTER", "" if nothing is sent, or "held". */
static const char *pass(struct event given)
{
    static struct event event;
    event = given;
    event.sequence = ++sequence;
    if (!selector_apply(selector, &event, &last, &err))
        return "held";
    return last ? arena_printf(&arena, "%s %s %s", event_op_names[last->op],
                               show_row(last->schema, last->before),
                               show_row(last->schema, last->after))
                : "";
}

static const char *change(struct schema *schema, const char *before, const char *after)
{
    return pass((struct event){.op = !before ? EVENT_INSERT
                                     : after ? EVENT_UPDATE
                                             : EVENT_DELETE,
                               .schema = schema,
                               .before = row(before),
                               .after = row(after)});
}

static const char *alter(const char *former, struct schema *schema, const size_t *origins,
                         const char *fills)
{
    return pass((struct event){.op = EVENT_SCHEMA,
                               .schema = schema,
                               .former = {"db", former},
                               .origins = origins,
                               .after = row(fills)});
}

static const char *notice(enum event_notice kind, struct schema *schema, const char *before)
{
    return pass((struct event){.op = EVENT_NOTICE,
                               .notice = kind,
                               .schema = schema,
                               .before = row(before),
                               .text = "column s changed"});
}

static void tables_and_ops_are_chosen(void **state)
{
    configure("tables = \"db.t*\"; exclude_tables = \"DB.T2\"; ops = \"u,s\";");
    assert_string_equal(change(table("t1", "k"), "1", "1"), "u k1 k1");
    assert_string_equal(change(table("t1", "k"), NULL, "1"), "");
    assert_string_equal(change(table("t2", "k"), "1", "1"), "");
    assert_string_equal(change(table("u", "k"), "1", "1"), "");
    assert_string_equal(alter("t1", table("gone", "k"), (size_t[]){0}, NULL), "s - -");
}

static void rows_enter_and_leave_the_filter_without_showing_its_outside(void **state)
{
    configure("where = \"f = 1\"; exclude = \"f\"; mask = { m = \"null\"; };");
    struct schema *t = table("t", "kfmv");
    assert_string_equal(change(t, NULL, "1023"), "");
    assert_string_equal(change(t, "1023", "1124"), "u - k1m_v4");
    assert_string_equal(change(t, "1124", "1125"), "u k1m_v4 k1m_v5");
    assert_string_equal(change(t, "1125", "1026"), "d k1m_v5 -");
    assert_string_equal(change(t, "1026", NULL), "");
    assert_string_equal(change(t, "1???", "1??7"), "u k1m?v? k1m?v?");
}

static void rules_that_do_not_fit_hold_only_what_is_due(void **state)
{
    configure("exclude = \"x\"; exclude_tables = \"db.u\";");
    assert_string_equal(change(table("u", "ks"), NULL, "12"), "");
    assert_string_equal(change(table("t", "ks"), NULL, "12"), "held");
    assert_non_null(strstr(err.message, "names column \"x\""));
    configure("columns = \"s\";");
    assert_string_equal(change(table("t", "ks"), NULL, "12"), "held");
    assert_non_null(strstr(err.message, "a key column"));
}

static void renames_keep_rules_across_restarts_and_replays(void **state)
{
    configure("rules = ({ table = \"db.t\"; exclude = \"s\"; });");
    assert_string_equal(change(table("t", "ksv"), NULL, "123"), "c - k1v3");
    restart(1, 1);
    assert_string_equal(alter("t", table("u", "kzvn"), (size_t[]){0, 1, 2, NONE}, "???7"),
                        "s - k?v?n7");
    assert_memory_equal(last->origins, ((size_t[]){0, 1, NONE}), 3 * sizeof(size_t));
    restart(1, 2);
    assert_string_equal(change(table("u", "kzvn"), NULL, "1234"), "c - k1v3n4");
    assert_string_equal(alter("u", table("u", "kvn"), (size_t[]){0, 2, 3}, NULL), "s - -");
    assert_memory_equal(last->origins, ((size_t[]){0, 1, 2}), 3 * sizeof(size_t));
    assert_string_equal(change(table("u", "kvn"), NULL, "134"), "c - k1v3n4");

    restart(1, 0);
    assert_string_equal(change(table("t", "ksv"), NULL, "123"), "c - k1v3");
    restart(1, 2);
    assert_string_equal(change(table("u", "kzvn"), NULL, "1234"), "c - k1v3n4");
    restart(2, 0);
    assert_string_equal(change(table("u", "kvs"), NULL, "123"), "c - k1v2");
}

static void a_rule_with_the_new_name_covers_a_replay_of_the_old(void **state)
{
    configure("rules = ({ table = \"db.t\"; exclude = \"s\"; });");
    for (int i = 0; i < 3; i++) {
        assert_string_equal(change(table("t", "ksv"), NULL, "123"), "c - k1v3");
        assert_string_equal(alter("t", table("u", "ksv"), (size_t[]){0, 1, 2}, NULL), "s - -");
        assert_string_equal(change(table("u", "ksv"), NULL, "123"), "c - k1v3");
        reconfigure("rules = ({ table = \"db.u\"; exclude = \"s\"; });");
    }
}

static void a_rename_is_followed_though_it_is_not_sent(void **state)
{
    configure("ops = \"d\"; exclude = \"s\";");
    assert_string_equal(change(table("t", "ksv"), NULL, "123"), "");
    assert_string_equal(alter("t", table("t", "kvs"), (size_t[]){0, 1, 2}, NULL), "");
    assert_string_equal(change(table("t", "kvs"), "123", NULL), "d k1 -");
}

static void a_rename_that_the_journal_does_not_show_holds_the_output(void **state)
{
    configure("rules = ({ table = \"db.t\"; exclude = \"s\"; });");
    assert_string_equal(change(table("t", "ksv"), NULL, "123"), "c - k1v3");
    assert_string_equal(change(table("t", "kzvs"), NULL, "1234"), "held");
    restart(1, 1);
    assert_string_equal(alter("t", table("t", "kzv"), (size_t[]){0, NONE, 2}, NULL), "held");
    restart(1, 1);
    assert_string_equal(change(table("twin", "ksv"), NULL, "123"), "c - k1s2v3");
    assert_string_equal(notice(NOTICE_DROPPED, table("t", ""), NULL), "n - -");
    assert_string_equal(change(table("twin", "ksv"), NULL, "123"), "c - k1s2v3");
    assert_string_equal(change(table("heir", "ksv"), NULL, "123"), "held");
    assert_non_null(strstr(err.message, "may be db.t renamed"));
}

static void a_table_that_the_exam_did_not_see_needs_a_rule_if_another_fits(void **state)
{
    present = &(struct map){0};
    configure("rules = ({ table = \"db.u\"; exclude = \"s\"; }, { table = \"db.*\"; });");
    assert_string_equal(change(table("other", "kv"), NULL, "13"), "c - k1v3");
    assert_string_equal(change(table("t", "ksv"), NULL, "123"), "held");
    assert_non_null(strstr(err.message, "may be db.u under another name"));
    assert_string_equal(change(table("u", "ksv"), NULL, "123"), "c - k1v3");
    assert_string_equal(change(table("unlike", "ksa"), NULL, "123"), "c - k1s2a3");
    assert_string_equal(change(table("backup", "ksv"), NULL, "123"), "held");
    present = NULL;
    restart(1, 4);
    assert_string_equal(change(table("backup", "ksv"), NULL, "123"), "held");
    reconfigure("rules = ({ table = \"db.u\"; exclude = \"s\"; }, { table = \"db.backup\"; });");
    restart(1, 4);
    assert_string_equal(change(table("backup", "ksv"), NULL, "123"), "c - k1s2v3");
}

static void a_name_that_was_dropped_does_not_clear_an_heir(void **state)
{
    configure("rules = ({ table = \"db.t\"; exclude = \"s\"; });");
    change(table("t", "ksv"), NULL, "123");
    change(table("old", "k"), NULL, "1");
    notice(NOTICE_DROPPED, table("old", ""), NULL);
    notice(NOTICE_DROPPED, table("t", ""), NULL);
    assert_string_equal(change(table("old", "ksv"), NULL, "123"), "held");
    assert_string_equal(change(table("old", "ksv"), NULL, "123"), "held");
}

static void notices_show_nothing_hidden(void **state)
{
    configure("rules = ({ table = \"db.t\"; exclude = \"s\"; });");
    assert_string_equal(notice(NOTICE_CASCADE, table("t", "ksv"), "??3"), "n k?v3 -");
    assert_string_equal(notice(NOTICE_CASCADE, table("t", "ksv"), "?23"), "n - -");
    assert_null(strstr(last->text, "column s"));
    notice(NOTICE_FAILED, table("u", ""), NULL);
    assert_string_equal(last->text, "column s changed");
}

static void a_damaged_history_is_refused(void **state)
{
    configure("exclude = \"s\";");
    change(table("t", "ksv"), NULL, "123");
    struct buffer stored = {0};
    history_pack(&history, &stored);
    for (size_t size = 1; size < stored.size; size++) {
        struct history cut;
        assert_false(history_unpack((struct span){stored.bytes, size}, 1, &cut, &err));
        history_free(&cut);
    }
    buffer_free(&stored);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_and_ops_are_chosen),
        cmocka_unit_test(rows_enter_and_leave_the_filter_without_showing_its_outside),
        cmocka_unit_test(rules_that_do_not_fit_hold_only_what_is_due),
        cmocka_unit_test(renames_keep_rules_across_restarts_and_replays),
        cmocka_unit_test(a_rule_with_the_new_name_covers_a_replay_of_the_old),
        cmocka_unit_test(a_rename_is_followed_though_it_is_not_sent),
        cmocka_unit_test(a_rename_that_the_journal_does_not_show_holds_the_output),
        cmocka_unit_test(a_table_that_the_exam_did_not_see_needs_a_rule_if_another_fits),
        cmocka_unit_test(a_name_that_was_dropped_does_not_clear_an_heir),
        cmocka_unit_test(notices_show_nothing_hidden),
        cmocka_unit_test(a_damaged_history_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
