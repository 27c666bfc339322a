#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "load.h"
#include "model/event.h"

static const struct settings *load_outputs(const char *groups, struct error *err)
{
    return load(arena_printf(&arena, "journal = { dir = \"j\"; };\noutputs = (%s);", groups),
                PART_OUTPUTS | PART_MASK_KEY, err);
}

static const struct output *output_with(const char *url, const char *more)
{
    struct error err;
    const struct settings *settings =
        load_outputs(arena_printf(&arena, "{ name = \"o\"; url = \"%s\"; %s }", url, more), &err);
    if (!settings)
        fail_msg("%s %s is refused: %s", url, more, err.message);
    return settings->outputs.items;
}

static void a_url_names_its_kind(void **state)
{
    static const struct {
        const char *given;
        enum output_kind kind;
        const char *url;
    } cases[] = {
        {"KAFKA://a, b:1,[::1]/", OUTPUT_KAFKA, "kafka://a:9092,b:1,[::1]:9092"},
        {"arn:aws:sns:eu-west-1:123456789012:t.fifo", OUTPUT_SNS,
         "arn:aws:sns:eu-west-1:123456789012:t.fifo"},
        {"https://sqs.eu-west-1.amazonaws.com/123456789012/Q", OUTPUT_SQS,
         "arn:aws:sqs:eu-west-1:123456789012:Q"},
        {"https://queue.amazonaws.com/123456789012/q/", OUTPUT_SQS,
         "arn:aws:sqs:us-east-1:123456789012:q"},
        {"https://cn-north-1.queue.amazonaws.com.cn/123456789012/q", OUTPUT_SQS,
         "arn:aws-cn:sqs:cn-north-1:123456789012:q"},
        {"https://sqs.a.amazonaws.com.example/1/q", OUTPUT_WEBHOOK,
         "https://sqs.a.amazonaws.com.example/1/q"},
        {"https://x.execute-api.eu-west-1.amazonaws.com/h", OUTPUT_WEBHOOK,
         "https://x.execute-api.eu-west-1.amazonaws.com/h"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct output *output = output_with(cases[i].given, "");
        assert_int_equal(output->kind, cases[i].kind);
        assert_string_equal(output->url, cases[i].url);
    }
}

static void ops_and_copied_rows_combine(void **state)
{
    const unsigned all = (1U << EVENT_OP_COUNT) - 1;
    assert_int_equal(output_with("http://h", "")->ops, all);
    assert_int_equal(output_with("http://h", "copied_rows = false;")->ops, all - 1);
    assert_int_equal(output_with("http://h", "ops = \"U, d\";")->ops,
                     1U << EVENT_UPDATE | 1U << EVENT_DELETE);
    assert_int_equal(output_with("http://h", "ops = [\"c\"]; copied_rows = true;")->ops,
                     1U << EVENT_COPIED | 1U << EVENT_INSERT);
}

static void secrets_are_read_and_never_shown(void **state)
{
    struct error err;
    const char *groups = arena_printf(
        &arena,
        "{ name = \"k\"; url = \"kafka://k\"; property_files = [ \"sasl.password=%s\" ];"
        "  properties = { linger_ms = 5; ssl_key_password = \"hush1\"; }; },"
        "{ name = \"h\"; url = \"https://h/hush2\"; secret_file = \"%s\"; },"
        "{ name = \"f\"; url_file = \"%s\"; }",
        file_with("hush3\n"), file_with("hush4\n"), file_with("https://h/hush5\n"));
    const struct settings *settings = load_outputs(groups, &err);
    assert_non_null(settings);
    const struct output *outputs = settings->outputs.items;
    assert_int_equal(outputs[0].property_count, 3);
    assert_string_equal(outputs[0].properties[0].name, "linger.ms");
    assert_string_equal(outputs[0].properties[0].value, "5");
    assert_string_equal(outputs[0].properties[2].value, "hush3");
    assert_memory_equal(outputs[1].secret.bytes, "hush4", outputs[1].secret.size);
    assert_string_equal(outputs[2].url, "https://h/hush5");
    for (size_t i = 0; i < settings->value_count; i++) {
        char *shown = json_dumps(settings->values[i].shown, JSON_ENCODE_ANY);
        assert_null(shown ? strstr(shown, "hush") : NULL);
        free(shown);
    }
}

static void a_command_that_sends_nothing_needs_no_secret(void **state)
{
    struct error err;
    const char *text = "journal = { dir = \"j\"; };"
                       "outputs = ({ name = \"f\"; url_file = \"/nonexistent\"; });";
    assert_string_equal(load(text, 0, &err)->outputs.items->name, "f");
    assert_null(load(text, PART_OUTPUTS, &err));
}

static void mistakes_are_named_and_quote_no_secret(void **state)
{
#define HOOK "{ name = \"o\"; url = \"http://h\"; "
    static const char *const cases[][2] = {
        {"\"kafka://k\"", "an output must be a group"},
        {"{ url = \"kafka://k\"; }", "needs a name"},
        {"{ name = \"o\"; }", "either url or url_file"},
        {"{ name = \"../o\"; url = \"kafka://k\"; }", "output's name"},
        {"{ name = \"o\"; url = \"kafka://u:hush@k\"; }", "not a list of Kafka brokers"},
        {"{ name = \"o\"; url = \"kafka://k/hush\"; }", "not a list of Kafka brokers"},
        {"{ name = \"o\"; url = \"arn:aws:s3:::hush\"; }", "does not name an SNS topic"},
        {"{ name = \"o\"; url = \"amqp://hush\"; }", "does not start with"},
        {"{ name = \"o\"; url = \"kafka://k\"; properties = [\"hush\"]; }", "must give"},
        {"{ name = \"o\"; url = \"kafka://k\"; properties = [\"a=1\", \"a=2\"]; }", "twice"},
        {HOOK "}, { name = \"O\"; url = \"http://h\"; }", "already"},
        {HOOK "exlude = [\"a\"]; }", "unknown setting \"exlude\""},
        {HOOK "topic = \"t\"; }", "topic has no meaning"},
        {HOOK "ops = [\"x\"]; }", "is not one of"},
        {HOOK "ops = [\"r\"]; copied_rows = false; }", "copied_rows"},
        {HOOK "where = \"a =\"; }", "output's where"},
        {HOOK "mask = { a = \"hash\"; }; }", "needs mask_key_file"},
        {HOOK "rules = ({ table = \"a.b\"; mode = \"history\"; }); }", "mode has no meaning"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(load_outputs(cases[i][0], &err));
        if (!strstr(err.message, cases[i][1]) || !strstr(err.message, ":2: ") ||
            strstr(err.message, "hush"))
            fail_msg("%s gives: %s", cases[i][0], err.message);
    }
    struct error err;
    assert_null(load("outputs = (" HOOK "});", 0, &err));
    assert_non_null(strstr(err.message, "journal.dir is not set"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_names_its_kind),
        cmocka_unit_test(ops_and_copied_rows_combine),
        cmocka_unit_test(secrets_are_read_and_never_shown),
        cmocka_unit_test(a_command_that_sends_nothing_needs_no_secret),
        cmocka_unit_test(mistakes_are_named_and_quote_no_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
