#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mysql/check/rules.h"

static bool reloads(const char *line)
{
    return rules_grant_globally(line, "RELOAD");
}

static bool hides(struct log_filter filter, const char *db, const char *table)
{
    return rules_filter_hides(&filter, (struct table_name){db, table}, false);
}

static void global_grants(void **state)
{
    assert_true(reloads("GRANT RELOAD ON *.* TO `cdc`@`%`"));
    assert_true(reloads("GRANT SELECT, RELOAD, LOCK TABLES ON *.* TO 'cdc'@'%'"));
    assert_true(reloads("GRANT ALL PRIVILEGES ON *.* TO 'root'@'localhost' WITH GRANT OPTION"));
    assert_true(
        rules_grant_globally("GRANT BACKUP_ADMIN,FLUSH_TABLES ON *.* TO a", "FLUSH_TABLES"));
    assert_false(rules_grant_globally("GRANT CREATE VIEW ON *.* TO a", "CREATE"));
    assert_false(reloads("GRANT ALL PRIVILEGES ON `app`.* TO `cdc`@`%`"));
    assert_false(reloads("REVOKE RELOAD ON *.* TO `cdc`@`%`"));
    assert_false(reloads(""));
}

static void names_are_not_grants(void **state)
{
    assert_false(reloads("GRANT USAGE ON *.* TO `a, RELOAD ON *.* TO b`@`%`"));
    assert_false(reloads("GRANT `a, RELOAD ON *.* TO b`@`%` TO `cdc`@`%`"));
    assert_false(reloads("GRANT SELECT (a, RELOAD ON *.* TO b) ON `app`.`t` TO 'cdc'@'%'"));
    assert_true(rules_grant_roles("GRANT `reader`@`%` TO `cdc`@`%`"));
    assert_false(rules_grant_roles("GRANT SELECT ON `app`.* TO `cdc`@`%`"));
}

static void database_filters(void **state)
{
    assert_false(hides((struct log_filter){0}, "app", "t"));
    assert_false(hides((struct log_filter){.do_db = "crm,app"}, "app", "t"));
    assert_false(hides((struct log_filter){.do_db = "x,a,b"}, "a,b", "t"));
    assert_false(hides((struct log_filter){.do_db = "app", .ignore_db = "app"}, "app", "t"));
    assert_true(hides((struct log_filter){.do_db = "apps,my_app"}, "app", "t"));
    assert_true(hides((struct log_filter){.do_db = "", .ignore_db = "app,crm"}, "app", "t"));

    struct log_filter upper = {.ignore_db = "APP"};
    assert_false(hides(upper, "app", "t"));
    assert_true(rules_filter_hides(&upper, (struct table_name){"app", "t"}, true));
}

static void table_filters(void **state)
{
    struct log_filter filter = {.ignore_table = "app.log", .wild_do_table = "app.%,c_m.a\\_*"};
    assert_false(hides(filter, "app", "orders"));
    assert_true(hides(filter, "app", "log"));
    assert_false(hides(filter, "crm", "a_*"));
    assert_true(hides(filter, "crm", "ab*"));
    assert_true(hides(filter, "crm", "a_b"));

    filter = (struct log_filter){.do_table = "app.t", .wild_ignore_table = "app.%"};
    assert_false(hides(filter, "app", "t"));
    assert_true(hides(filter, "app", "u"));
    assert_false(hides((struct log_filter){.wild_ignore_table = "app.%"}, "crm", "u"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(global_grants),
        cmocka_unit_test(names_are_not_grants),
        cmocka_unit_test(database_filters),
        cmocka_unit_test(table_filters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
