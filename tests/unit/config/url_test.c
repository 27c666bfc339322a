#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "config/conninfo.h"
#include "config/url.h"

static const struct url_scheme schemes[] = {{"other", 1, false}, {"mysql", 3306, false}, {0}};

static void assert_no_secret(const struct error *err)
{
    char *text = error_text(err);
    assert_int_equal(err->kind, ERROR_USAGE);
    assert_null(strstr(text, "hunter"));
    free(text);
}

static void source_urls_are_taken_apart(void **state)
{
    static const struct {
        const char *text, *user, *password, *shown;
    } cases[] = {
        {"mysql://cdc@db", "cdc", NULL, "mysql://cdc@db:3306"},
        {"MySQL://cdc:@db:1/", "cdc", NULL, "mysql://cdc@db:1"},
        {"mysql://a%3Ab:p%40%25+@db", "a:b", "p@%+", "mysql://a%3Ab:********@db:3306"},
        {"mysql://u:a@b/c?d#e:f@db", "u", "a@b/c?d#e:f", "mysql://u:********@db:3306"},
        {"mysql://u@a:65535, b,[::1],[fe80::1%25eth0]:7", "u", NULL,
         "mysql://u@a:65535,b:3306,[::1]:3306,[fe80::1%eth0]:7"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct url url;
        struct error err;
        assert_true(url_parse(&arena, cases[i].text, schemes, &url, &err));
        assert_int_equal(url.scheme, 1);
        assert_string_equal(url.user, cases[i].user);
        assert_string_equal(url.password ? url.password : "none",
                            cases[i].password ? cases[i].password : "none");
        assert_string_equal(url.shown, cases[i].shown);
    }
    arena_free(&arena);
}

static void bad_source_urls_are_refused_without_their_password(void **state)
{
    static const char *const texts[] = {
        "u:hunter2@db",
        "postgresql://u:hunter2@db",
        "mysql://u:hunter2",
        "mysql://:hunter2@db",
        "mysql://u:hunter2@",
        "mysql://u:hunter%2@db",
        "mysql://u:hunter%002@db",
        "mysql://u:hunter2@db:",
        "mysql://u:hunter2@db:0",
        "mysql://u:hunter2@db:65536",
        "mysql://u:hunter2@a,,b",
        "mysql://u:hunter2@::1",
        "mysql://u:hunter2@[::1",
        "mysql://u:hunter2@db/shop",
        "mysql://u@db?password=hunter2",
        "mysql://u@db:hunter2",
        "mysql://u:hunter2@a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a",
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct url url;
        struct error err;
        assert_false(url_parse(&arena, texts[i], schemes, &url, &err));
        assert_no_secret(&err);
    }
    arena_free(&arena);
}

static void warehouse_secrets_are_hidden_however_they_are_spelled(void **state)
{
    static const struct {
        const char *text, *shown;
        bool has_password;
    } cases[] = {
        {"PostgreSQL://u@dw/db?sslmode=require", "postgresql://u@dw/db?sslmode=require", false},
        {"postgres://u:hunter2@dw/db", "user=u password=******** dbname=db host=dw", true},
        {"postgresql://dw/db?pass%77ord=hunter2", "password=******** dbname=db host=dw", true},
        {"postgresql://u:hunter2@dw?password=", "user=u password=******** host=dw", false},
        {"password = 'hunter 2' dbname='a b'", "password=******** dbname='a b'", true},
        {"host=dw sslpassword=hunter2", "host=dw sslpassword=********", false},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct conninfo conninfo;
        struct error err;
        assert_true(conninfo_parse(&arena, cases[i].text, &conninfo, &err));
        assert_string_equal(conninfo.shown, cases[i].shown);
        assert_int_equal(conninfo.has_password, cases[i].has_password);
    }
    arena_free(&arena);
}

static void bad_warehouse_urls_are_refused_without_their_password(void **state)
{
    static const char *const texts[] = {
        "mysql://u:hunter2@dw",        "mysql://u:hunter2@dw?a=b",
        "postgresql://u:hunter%zz@dw", "postgresql://u:a@hunter2@dw",
        "postgresql://u:1/hunter2@dw", "postgresql://u:hunter2",
        "postgresql://u:hunter2@[::1", "postgresql://dw?pasword=hunter2",
        "password=a hunter2",          "password=a hunter=2",
        "password='hunter2",
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct conninfo conninfo;
        struct error err;
        assert_false(conninfo_parse(&arena, texts[i], &conninfo, &err));
        assert_no_secret(&err);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(source_urls_are_taken_apart),
        cmocka_unit_test(bad_source_urls_are_refused_without_their_password),
        cmocka_unit_test(warehouse_secrets_are_hidden_however_they_are_spelled),
        cmocka_unit_test(bad_warehouse_urls_are_refused_without_their_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
