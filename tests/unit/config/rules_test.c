#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "load.h"

static const struct rules *rules_of(const char *groups)
{
    struct error err;
    const struct settings *settings = load(arena_printf(&arena, "rules = (%s);", groups), 0, &err);
    if (!settings)
        fail_msg("%s is refused: %s", groups, err.message);
    return &settings->rules;
}

static struct rule find(const struct rules *rules, const char *db, const char *table)
{
    return rules_choose(rules, (struct table_name){db, table});
}

static void spellings_of_a_rule_mean_the_same(void **state)
{
    const struct rules *rules = rules_of(
        "{ table = \"a.t\"; mode = \"history\"; history_keep = \"24h\"; exclude = [ \"é\", \"a\" ];"
        "  mask = { e = [ \"trim\", \"hash\" ]; f = \"null\"; }; target = \"x_{table}\"; },"
        "{ target: \" x_{TABLE}\u00a0\"\r\n history_keep = \"1 Day\"; mode = \"History \";"
        "  mask = ( { column = \"F\"; steps = \"NULL\"; }, { steps = \" hash\"; column = \"e\"; } "
        ");"
        "  clean = { E = \"Trim\"; }; exclude = \"É , A, a\"; table = \" `a` . t\"; }");
    assert_int_equal(rules->count, 2);
    for (const struct rule *rule = rules->items; rule < rules->items + 2; rule++) {
        assert_true(table_name_equal(rule->table, (struct table_name){"a", "t"}));
        assert_true(rule->mode == MODE_HISTORY && rule->history_keep_ms == 86400000);
        assert_true(rule->exclude.count == 2 && names_equal(rule->exclude.items[0], "é"));
        assert_true(rule->mask_count == 2 && names_equal(rule->masks[0].column, "e"));
        assert_int_equal(rule->masks[0].step_count, 2);
        assert_true(rule->masks[0].steps[0] == STEP_TRIM && rule->masks[0].steps[1] == STEP_HASH);
        assert_int_equal(rule->masks[1].steps[0], STEP_NULL);
        assert_string_equal(rule->target, "x_{table}");
    }
}

static void a_rule_matches_in_any_letter_case_and_scratch_tables_too(void **state)
{
    const struct rule *rule = rules_of("{ table = \"SHOP.*clïents*\"; }")->items;
    assert_true(rule_matches(rule, (struct table_name){"shop", "CLÏENTS"}));
    assert_true(rule_matches(rule, (struct table_name){"shop", "_clïents_new"}));
    assert_false(rule_matches(rule, (struct table_name){"shop", "clients"}));
}

static void the_most_specific_rule_gives_the_mode_and_target(void **state)
{
    const struct rules *rules =
        rules_of("{ table = \"a.log\"; mode = \"mirror\"; },"
                 "{ table = \"a.Users\"; target = \"{stream}.old\"; },"
                 "{ table = \"a.users\"; target = \"new_{table}\"; },"
                 "{ table = \"a.log*\"; mode = \"soft_delete\"; },"
                 "{ table = \"*.*\"; mode = \"history\"; history_keep = \"2s\"; }");
    assert_int_equal(find(rules, "a", "log").mode, MODE_MIRROR);
    assert_int_equal(find(rules, "a", "logins").mode, MODE_SOFT_DELETE);
    assert_int_equal(rules_choose(rules, (struct table_name){"a", "log"}).history_keep_ms, 0);
    assert_int_equal(rules_choose(rules, (struct table_name){"a", "users"}).history_keep_ms, 2000);

    static const char *const targets[][3] = {
        {"Users", "s", "old"}, {"users", "s_a", "new_users"}, {"{db}.x", "s_a", "{db}.x"}};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct rule rule = find(rules, "a", targets[i][0]);
        struct table_name target = rule_target(&rule, "{stream}_{db}", "s",
                                               (struct table_name){"a", targets[i][0]}, &arena);
        assert_string_equal(target.db, targets[i][1]);
        assert_string_equal(target.table, targets[i][2]);
    }
}

#define RULE(keys) "rules = ( { table = \"a.t\";\n" keys " } );"

static void mistakes_are_named_with_their_line(void **state)
{
    static const char *const cases[][3] = {
        {RULE("masks = {};"), ":2: unknown setting \"masks\" in a rule", "\"mask\""},
        {RULE("Where = \"a\";"), ":2: unknown", "\"where\""},
        {RULE("filter = \"a\";"), ":2: unknown", "\"where\""},
        {RULE("mode = \"soft-delete\";"), ":2: bad value for a rule's mode", "\"soft_delete\""},
        {RULE("history_keep = \"1d\";"), "keeps no history", "mode"},
        {RULE("mode = \"history\"; history_keep = \"0s\";"), "not from 1s", "for ever"},
        {RULE("mask = { prénom = \"null\"; };"), ":2: syntax error", "column = "},
        {RULE("mask = { _key: \"null\"; };"), ":2: syntax error", "column = "},
        {RULE("columns = [];"), "list of columns", ""},
        {RULE("exclude = [ \"a\", \" \" ];"), "name 2: it is empty", ""},
        {RULE("mask = { a = \"hsah\"; };"), "column \"a\": \"hsah\" is not one of", "\"hash\""},
        {RULE("mask = { a = []; };"), "needs a step", ""},
        {RULE("mask = [ \"a\" ];"), "their steps", "{ email = \"hash\"; }"},
        {RULE("mask = { a = \"null\"; A = \"trim\"; };"), "given twice", "one list"},
        {RULE("clean = { a = \"hash\"; };"), "not a clean-up", "mask"},
        {RULE("mask = { a = \"hash\"; };"), ":1: the mask \"hash\" needs mask_key_file", "openssl"},
        {RULE("where = \"a = \";"), ":2: bad value for a rule's where: expected", ""},
        {RULE("target = \"a.b.c\";"), "schema.table", ""},
        {RULE("target = \"x.*\";"), "plain name", "{table}"},
        {"rules = { table = \"a.t\"; };", "list of groups", "rules = ( {"},
        {"rules = ( { mode = \"history\"; } );", "names no table", "table ="},
        {"rules = ( { table = \"a.t, a.u\"; } );", "one table", "a rule for each"},
        {"warehouse = { schema = \"{strem}_x\"; };", "warehouse.schema", "\"{stream}\""},
        {"warehouse = { schema = \"{db\"; };", "warehouse.schema", "\"{db}\""},
        {"warehouse = { committed_at = 1; };", "true or false", ""},
        {"warehouse = { grant_select = [ 1 ]; };", "list of strings", ""},
        {"monitor = { listen = \":9187\"; };", "monitor.listen", "0.0.0.0:9187"},
        {"monitor = { listen = \"localhost\"; };", "a port", ""},
        {"notify = { url = \"file:///x\"; };", "not an http", ""},
        {"notify = { url = \"http://h\"; url_file = \"f\"; };", "is set too", "only one"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err = {0};
        if (load(cases[i][0], PART_MASK_KEY | PART_NOTIFY, &err) ||
            !strstr(err.message, cases[i][1]) || !strstr(err.hint, cases[i][2]))
            fail_msg("%s gives: %s. %s", cases[i][0], err.message, err.hint);
        assert_int_equal(err.kind, ERROR_USAGE);
    }
}

static const struct settings *load_key(const char *file, unsigned parts, struct error *err)
{
    return load(
        arena_printf(&arena, RULE("mask = { a = \"hash\"; };") "mask_key_file = \"%s\";", file),
        parts, err);
}

static void an_editor_does_not_change_the_key(void **state)
{
    static const char *const files[] = {"01234567\n\xff"
                                        "9abcde",
                                        "01234567\n\xff"
                                        "9abcde\n",
                                        "\xef\xbb\xbf"
                                        "01234567\r\n\xff"
                                        "9abcde \r\n\t\r\n"};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct span key = load_key(file_with(files[i]), PART_MASK_KEY, &err)->mask_key;
        assert_true(span_equal(key, (struct span){(const uint8_t *)files[0], 16}));
    }
    assert_null(load_key(file_with("0123456789abcde\n"), PART_MASK_KEY, &err));
    assert_non_null(strstr(err.message, "shorter than 16 bytes"));
}

static void secrets_are_read_only_by_commands_that_need_them(void **state)
{
    struct error err;
    assert_non_null(load_key("absent", PART_NOTIFY, &err));
    assert_null(load_key("absent", PART_MASK_KEY, &err));
    assert_non_null(load("mask_key_file = \"absent\"; notify = { url_file = \"absent\"; };",
                         PART_MASK_KEY, &err));
    const char *text = arena_printf(&arena, "notify = { url_file = \"%s\"; };",
                                    file_with("\xef\xbb\xbfHTTPS://h/T0k \r\n"));
    assert_string_equal(load(text, PART_NOTIFY, &err)->notify_url, "https://h/T0k");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_a_rule_mean_the_same),
        cmocka_unit_test(a_rule_matches_in_any_letter_case_and_scratch_tables_too),
        cmocka_unit_test(the_most_specific_rule_gives_the_mode_and_target),
        cmocka_unit_test(mistakes_are_named_with_their_line),
        cmocka_unit_test(an_editor_does_not_change_the_key),
        cmocka_unit_test(secrets_are_read_only_by_commands_that_need_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
