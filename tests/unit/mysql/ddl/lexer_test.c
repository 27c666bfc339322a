#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mysql/ddl/lexer.h"

static const struct dialect mysql = {.server_version = 80402};
static const struct dialect mariadb = {.server_version = 101106, .mariadb = true};

/* `expected` has each token's text in brackets after a letter for its kind, and "!" for a bad one.
 */
static void assert_tokens(const struct dialect *dialect, const char *sql, const char *expected)
{
    static const char letters[] = {[TOKEN_WORD] = 'w',
                                   [TOKEN_NAME] = 'n',
                                   [TOKEN_STRING] = 's',
                                   [TOKEN_NUMBER] = 'd',
                                   [TOKEN_SYMBOL] = 'y'};
    struct buffer seen = {0};
    struct lexer lexer;
    lexer_start(&lexer, (struct span){(const uint8_t *)sql, strlen(sql)}, dialect);
    for (; lexer_has_more(&lexer); lexer_advance(&lexer))
        buffer_printf(&seen, "%c[%.*s]", letters[lexer.token.kind], (int)lexer.token.text.size,
                      lexer.token.text.bytes);
    lexer_advance(&lexer);
    buffer_add_text(&seen, lexer.token.kind == TOKEN_END ? "" : "!");
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
}

static void comments_vanish(void **state)
{
    assert_tokens(&mysql, "a/* ' /* */b # `\nc -- \"\nd /*+ hint */ e --", "w[a]w[b]w[c]w[d]w[e]");
    assert_tokens(&mysql, "1--2*/3", "d[1]y[-]y[-]d[2]y[*]y[/]d[3]");
    assert_tokens(&mysql, "a /*/ b", "w[a]!");
}

static void versioned_comments_run_by_version(void **state)
{
    assert_tokens(&mysql, "/*!a*/ /*!80402b /* x */ '*/' */ /*!80403 c /* x */ d */ /*M! e */",
                  "w[a]w[b]s['*/']");
    assert_tokens(&mysql, "/*!080000 a */ /*!100000 b */ /*!500001t*/ /*!12*/", "w[a]w[1t]d[12]");
    assert_tokens(&mariadb, "/*!50100 a*/ /*!80000 b*/ /*M!100100 c*/ /*M!110000 d*/ /*M! e*/",
                  "w[a]w[c]w[e]");
    assert_tokens(&mysql, "/*!50100 a", "w[a]!");
}

static void quotes_follow_the_sql_mode(void **state)
{
    struct dialect ansi = {.sql_mode = SQL_MODE_ANSI_QUOTES};
    struct dialect no_escapes = {.sql_mode = SQL_MODE_NO_BACKSLASH_ESCAPES};
    assert_tokens(&mysql, "'a''\\'\xff' \"b\\\"\" `c``\\`",
                  "s['a''\\'\xff']s[\"b\\\"\"]n[`c``\\`]");
    assert_tokens(&ansi, "\"a\\\" 'b'", "n[\"a\\\"]s['b']");
    assert_tokens(&no_escapes, "'a\\' b", "s['a\\']w[b]");
    assert_tokens(&mysql, "'a\\' b", "!");
}

static void numbers_and_names_are_told_apart(void **state)
{
    assert_tokens(&mysql, "1 1.5 .5 1. 1e5 1.5E-3 0x1F 0b10",
                  "d[1]d[1.5]d[.5]d[1.]d[1e5]d[1.5E-3]d[0x1F]d[0b10]");
    assert_tokens(&mysql, "1st 1e 0xy 0b2 $é_", "w[1st]w[1e]w[0xy]w[0b2]w[$é_]");
    assert_tokens(&mysql, "a.1e5 1a.2 `a`.table", "n[a]y[.]n[1e5]n[1a]y[.]n[2]n[`a`]y[.]n[table]");
    assert_tokens(&mysql, "a . b", "w[a]y[.]w[b]");
}

static void taking_is_all_or_nothing(void **state)
{
    const char sql[] = "if /**/ Not exists `IF` (`a``b`";
    struct arena arena = {0};
    struct lexer lexer;
    lexer_start(&lexer, (struct span){(const uint8_t *)sql, sizeof sql - 1}, &mysql);
    assert_false(lexer_take_any(&lexer, (const char *[]){"I", "IFS", "IF NOT EXIST", NULL}));
    assert_true(lexer_take(&lexer, "IF NOT EXISTS"));
    assert_false(lexer_take(&lexer, "IF"));
    assert_string_equal(lexer_take_name(&lexer, &arena), "IF");
    assert_null(lexer_take_name(&lexer, &arena));
    assert_false(lexer_take_symbol(&lexer, ')'));
    assert_true(lexer_take_symbol(&lexer, '('));
    assert_string_equal(lexer_take_name(&lexer, &arena), "a`b");
    assert_int_equal(lexer.token.kind, TOKEN_END);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_vanish),
        cmocka_unit_test(versioned_comments_run_by_version),
        cmocka_unit_test(quotes_follow_the_sql_mode),
        cmocka_unit_test(numbers_and_names_are_told_apart),
        cmocka_unit_test(taking_is_all_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
