#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "output/kafka/properties.h"

static struct output output_with(struct property *properties, size_t count)
{
    return (struct output){.name = "bus",
                           .url = "kafka://127.0.0.1:1,127.0.0.1:2",
                           .max_event_bytes = 5000,
                           .properties = properties,
                           .property_count = count};
}

static void assert_property(const rd_kafka_conf_t *conf, const char *name, const char *expected)
{
    char value[64];
    size_t size = sizeof value;
    assert_int_equal(rd_kafka_conf_get(conf, name, value, &size), RD_KAFKA_CONF_OK);
    assert_string_equal(value, expected);
}

static void takes_properties_over_defaults(void **state)
{
    struct property given[] = {{"client.id", "mine"}, {"acks", "-1"}, {"compression.type", "lz4"}};
    struct output output = output_with(given, 3);
    struct error err;
    rd_kafka_conf_t *conf = properties_make(&output, &err);
    assert_non_null(conf);
    assert_property(conf, "metadata.broker.list", "127.0.0.1:1,127.0.0.1:2");
    assert_property(conf, "client.id", "mine");
    assert_property(conf, "enable.idempotence", "true");
    assert_property(conf, "batch.size", "5000");
    rd_kafka_conf_destroy(conf);
}

static void refuses_without_showing_the_value(void **state)
{
    struct property refused[] = {
        {"enable.idempotence", "false"},
        {"request.required.acks", "1"},
        {"topic.acks", "1"},
        {"delivery.timeout.ms", "5000"},
        {"transactional.id", "hunter2"},
        {"metadata.broker.list", "hunter2"},
        {"sasl.jaas.config", "hunter2"},
        {"security.protocol", "hunter2"},
        {"partitioner", "random"},
    };
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        struct output output = output_with(&refused[i], 1);
        struct error err;
        assert_null(properties_make(&output, &err));
        assert_int_equal(err.kind, ERROR_USAGE);
        assert_non_null(strstr(err.message, refused[i].name));
        assert_null(strstr(err.message, refused[i].value));
    }
}

static void hides_secrets_in_text(void **state)
{
    struct property given[] = {{"sasl.username", "ann"},
                               {"sasl.password", "abc"},
                               {"ssl.key.password", "abcdef"},
                               {"ssl.keystore.password", ""}};
    struct output output = output_with(given, 4);
    struct buffer text = {0};
    properties_redact(&output, "ann:abc abcdef", &text);
    assert_string_equal(buffer_text(&text), "ann:*** ***");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_properties_over_defaults),
        cmocka_unit_test(refuses_without_showing_the_value),
        cmocka_unit_test(hides_secrets_in_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
