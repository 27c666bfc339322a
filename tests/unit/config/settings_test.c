#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"
#include "config/table.h"
#include "config/template.h"

static const struct url_scheme schemes[] = {{"mysql", 3306, false}, {0}};

/* A file that lasts as long as the process. */
static const char *file_with(struct arena *arena, const char *text)
{
    int file = memfd_create("settings", 0);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    return arena_printf(arena, "/dev/fd/%d", file);
}

static bool load(const char *text, struct settings *settings, struct error *err)
{
    struct arena arena = {0};
    struct settings_request request = {.file = file_with(&arena, text),
                                       .schemes = schemes,
                                       .optional = PART_SOURCE | PART_WAREHOUSE};
    bool ok = settings_load(&request, settings, err);
    arena_free(&arena);
    return ok;
}

static void defaults_fill_an_empty_file(void **state)
{
    struct settings settings;
    struct error err;
    unsetenv("TMPDIR");
    assert_true(load("", &settings, &err));
    assert_string_equal(settings.stream, "default");
    assert_string_equal(settings.spill_dir, "/var/tmp");
    assert_int_equal(settings.source_timeout_ms, 30000);
    assert_int_equal(settings.batch_bytes, 32 << 20);
    assert_int_equal(settings.snapshot_workers, 2);
    assert_int_equal(settings.tls_mode, TLS_PREFERRED);
    settings_free(&settings);
}

static void files_are_read_as_editors_save_them(void **state)
{
    struct settings settings;
    struct error err;
    assert_true(load("\xef\xbb\xbfstream = \" shop \"\r\n"
                     "snapshot: { lock = \"NONE\", workers = \"4\" } # a lone CR\r"
                     "tables = ( \"a.b, c.d\", \"e.*\" ); # no newline follows",
                     &settings, &err));
    assert_string_equal(settings.stream, "shop");
    assert_int_equal(settings.snapshot_lock, LOCK_NONE);
    assert_int_equal(settings.snapshot_workers, 4);
    assert_int_equal(settings.tables.count, 3);
    settings_free(&settings);
}

static void mistakes_are_named_with_their_line(void **state)
{
    static const struct {
        const char *text, *message, *hint;
    } cases[] = {
        {"\ntabels = \"a.b\";", ":2: unknown setting \"tabels\"", "\"tables\""},
        {"sorce = { url = \"\"; };", ":1: unknown setting \"sorce\"", "\"source\""},
        {"source = {\n\n pasword_file = \"\"; };", ":3: unknown", "\"source.password_file\""},
        {"warehouse = { password = \"\"; };", ":1: unknown", "\"warehouse.password_file\""},
        {"workers = 2;", ":1: unknown", "\"snapshot.workers\""},
        {"exclude = [];", ":1: unknown", "\"exclude_tables\""},
        {"source = \"mysql://u@h\";", ":1: source must be a group", "source = { url"},
        {"stream = 1;", ":1: stream must be a string", ""},
        {"stream = \"a b\";", ":1: bad value for stream", ""},
        {"tables = [ 1 ];", ":1: tables must be a list of strings", ""},
        {"tables = [];", "names no table", "shop.*"},
        {"tables = \"caf\xe9.*\";", "not valid UTF-8", "UTF-8"},
        {"on_gap = \"hodl\";", "is not one of", "\"hold\""},
        {"snapshot = { workers = 0; };", "from 1 to 64", ""},
        {"snapshot = { workers = 1.5; };", "must be a whole number", ""},
        {"batch = { max_size = 32; };", "\"32\" is not a size", "32MB"},
        {"source = { timeout = \"2s\"; };", "is not from 3s to 1h", ""},
        {"source = { tls = { cert_file = \"c\"; }; };", "needs source.tls.key_file", ""},
        {"stream = \"a\";\nstream = \"b\";", ":2: duplicate", "once"},
        {"stream = shop;", ":1: syntax error", "double quotes"},
        {"batch = {\n", ":1: syntax error at the end", "not closed"},
        {"/* note\non_gap = \"hold\";", ":2: syntax error at the end", "not closed"},
        {"\n @include \"other\"", ":2: @include is not supported", "one file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings;
        struct error err;
        assert_false(load(cases[i].text, &settings, &err));
        assert_int_equal(err.kind, ERROR_USAGE);
        if (!strstr(err.message, cases[i].message) || !strstr(err.hint, cases[i].hint))
            fail_msg("%s gives: %s. %s", cases[i].text, err.message, err.hint);
        settings_free(&settings);
    }
}

static void a_password_file_holds_one_line(void **state)
{
    static const struct {
        const char *url, *contents, *password;
    } cases[] = {
        {"mysql://u@h", "pw", "pw"},
        {"mysql://u@h", " p w \n", " p w "},
        {"mysql://u@h", "\xef\xbb\xbfpw\r\n\r\n", "pw"},
        {"mysql://u@h", "", NULL},
        {"mysql://u@h", "[client]\npassword=pw\n", NULL},
        {"mysql://u:other@h", "pw", NULL},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings;
        struct error err;
        const char *text = arena_printf(&arena, "source = { url = \"%s\"; password_file = \"%s\" }",
                                        cases[i].url, file_with(&arena, cases[i].contents));
        assert_int_equal(load(text, &settings, &err), cases[i].password != NULL);
        if (cases[i].password)
            assert_string_equal(settings.source.password, cases[i].password);
        settings_free(&settings);
    }
    arena_free(&arena);
}

static void naming_a_ca_turns_verification_on(void **state)
{
    struct settings settings;
    struct error err;
    assert_true(load("source = { tls = { ca_file = \"/dev/null\" } }", &settings, &err));
    assert_int_equal(settings.tls_mode, TLS_VERIFY_CA);
    settings_free(&settings);
}

static void the_template_takes_any_text(void **state)
{
    static const struct override overrides[] = {
        {"stream", "shop", "--stream"},
        {"source.url", "mysql://u:a\"b\\n@h", "--source"},
        {"warehouse.url", "host=dw\npassword='\\''", "--warehouse"},
        {"tables", "a.*,`b\";`.`c d`", "--tables"},
    };
    struct settings_request request = {
        .overrides = overrides, .override_count = COUNT_OF(overrides), .schemes = schemes};
    struct settings given;
    struct settings written;
    struct error err;
    struct buffer text = {0};
    assert_true(settings_load(&request, &given, &err));
    template_fill(&request, &given, &text);
    assert_true(load(buffer_text(&text), &written, &err));
    assert_string_equal(written.stream, "shop");
    assert_string_equal(written.source.password, "a\"b\\n");
    assert_string_equal(written.warehouse.text, overrides[2].text);
    assert_true(table_name_equal(written.tables.items[1], (struct table_name){"b\";", "c d"}));
    settings_free(&given);
    settings_free(&written);
    buffer_free(&text);
}

static void the_template_shows_every_setting_with_its_default(void **state)
{
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting *setting = &setting_table[i];
        const char *dot = strrchr(setting->name, '.');
        const char *fallback = setting->fallback ? setting->fallback : "";
        bool quoted =
            *fallback && setting->kind != SETTING_COUNT && setting->kind != SETTING_SWITCH;
        char *line =
            mem_printf("%s = %s%s", dot ? dot + 1 : setting->name, quoted ? "\"" : "", fallback);
        if (!strstr(template_text, line))
            fail_msg("etc/tailrace.conf lacks %s", line);
        free(line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_fill_an_empty_file),
        cmocka_unit_test(files_are_read_as_editors_save_them),
        cmocka_unit_test(mistakes_are_named_with_their_line),
        cmocka_unit_test(a_password_file_holds_one_line),
        cmocka_unit_test(naming_a_ca_turns_verification_on),
        cmocka_unit_test(the_template_takes_any_text),
        cmocka_unit_test(the_template_shows_every_setting_with_its_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
