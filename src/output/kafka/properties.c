#include "output/kafka/properties.h"

#include <inttypes.h>
#include <strings.h>

#include "base/arena.h"
#include "base/mem.h"
#include "base/text.h"

#define ORDER "events could be lost or reordered"

enum {
    /* librdkafka's own limits on a batch and a message, and room for a key and headers. */
    BATCH_BYTES = 1000000,
    MAX_MESSAGE_BYTES = 1000000000,
    EXTRA_BYTES = 65536,
};

static const struct {
    const char *name;
    const char *alias;
    const char *value;   /* that it must have; NULL if it may not be given at all */
    const char *synonym; /* of the value */
    const char *reason;
} fixed[] = {
    {"enable.idempotence", NULL, "true", NULL, ORDER},
    {"acks", "request.required.acks", "all", "-1", ORDER},
    /* Otherwise a rejected message is skipped, and those behind it arrive first. */
    {"enable.gapless.guarantee", NULL, "true", NULL, ORDER},
    {"delivery.report.only.error", NULL, "false", NULL, "no delivery would be confirmed"},
    {"queuing.strategy", NULL, NULL, NULL, ORDER},
    /* A message that timed out alone would leave a gap too. */
    {"message.timeout.ms", "delivery.timeout.ms", "0", NULL, "the output's timeout does that job"},
    {"retries", "message.send.max.retries", "2147483647", NULL,
     "the output's timeout does that job"},
    {"partitioner", NULL, "murmur2_random", "murmur2", "keys are placed as by the Java client"},
    {"transactional.id", NULL, NULL, NULL, "the output uses no transactions"},
    {"bootstrap.servers", "metadata.broker.list", NULL, NULL, "the output's url names the brokers"},
};

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, struct error *err)
{
    /* librdkafka's own message quotes the value, which may be a secret. */
    char reason[512];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    if (result == RD_KAFKA_CONF_OK)
        return true;
    if (result == RD_KAFKA_CONF_UNKNOWN)
        error_set(err, ERROR_USAGE, "librdkafka has no property \"%s\"", name);
    else if (strstr(reason, "not supported in this build"))
        error_set(err, ERROR_USAGE, "librdkafka was built without what property \"%s\" needs",
                  name);
    else
        error_set(err, ERROR_USAGE, "librdkafka refuses the value of property \"%s\"", name);
    return error_hint(err,
                      "CONFIGURATION.md of librdkafka %s lists the properties and their values. "
                      "Some differ from the Java client's.",
                      rd_kafka_version_str());
}

static bool is_same(const char *given, const char *known)
{
    return known && strcasecmp(given, known) == 0;
}

static bool is_allowed(const struct property *property, struct error *err)
{
    /* librdkafka takes a topic's properties with this prefix too. */
    const char *name = property->name;
    if (text_starts_with(name, "topic."))
        name += strlen("topic.");
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if ((!is_same(name, fixed[i].name) && !is_same(name, fixed[i].alias)) ||
            is_same(property->value, fixed[i].value) || is_same(property->value, fixed[i].synonym))
            continue;
        error_set(err, ERROR_USAGE, "property \"%s\" cannot be changed, as %s", property->name,
                  fixed[i].reason);
        return error_hint(err, "Remove it.");
    }
    return true;
}

static const char *at_most(struct arena *arena, uint64_t number, uint64_t most)
{
    return arena_printf(arena, "%" PRIu64, number < most ? number : most);
}

static bool set_defaults(rd_kafka_conf_t *conf, const struct output *output, struct error *err)
{
    struct arena arena = {0};
    const struct property defaults[] = {
        {"bootstrap.servers", output->url + strlen("kafka://")},
        {"client.id", arena_printf(&arena, "tailrace-%s", output->name)},
        {"socket.nagle.disable", "true"},
        {"socket.keepalive.enable", "true"},
        {"reconnect.backoff.max.ms", "2000"},
        /* Before 2.0, librdkafka took any host's certificate. */
        {"ssl.endpoint.identification.algorithm", "https"},
        /* A broker's limit is on a whole batch. */
        {"batch.size", at_most(&arena, output->max_event_bytes, BATCH_BYTES)},
        {"message.max.bytes",
         at_most(&arena, output->max_event_bytes + EXTRA_BYTES, MAX_MESSAGE_BYTES)},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(defaults); i++)
        ok = set(conf, defaults[i].name, defaults[i].value, err);
    for (size_t i = 0; ok && i < COUNT_OF(fixed); i++)
        ok = !fixed[i].value || set(conf, fixed[i].name, fixed[i].value, err);
    arena_free(&arena);
    return ok;
}

rd_kafka_conf_t *properties_make(const struct output *output, struct error *err)
{
    rd_kafka_conf_t *conf = mem_check(rd_kafka_conf_new());
    bool ok = set_defaults(conf, output, err);
    for (size_t i = 0; ok && i < output->property_count; i++) {
        const struct property *property = &output->properties[i];
        ok = is_allowed(property, err) && set(conf, property->name, property->value, err);
    }
    if (ok)
        return conf;
    rd_kafka_conf_destroy(conf);
    return NULL;
}

static bool is_secret(const char *name)
{
    static const char *const signs[] = {"password", "secret", "key.pem", "oauthbearer.config"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(name, signs[i]))
            return true;
    return false;
}

/* The size of the longest secret that the text starts with, or 0. */
static size_t secret_at(const struct output *output, const char *text)
{
    size_t longest = 0;
    for (size_t i = 0; i < output->property_count; i++) {
        const struct property *property = &output->properties[i];
        size_t size = strlen(property->value);
        if (size > longest && strncmp(text, property->value, size) == 0 &&
            is_secret(property->name))
            longest = size;
    }
    return longest;
}

void properties_redact(const struct output *output, const char *text, struct buffer *out)
{
    while (*text) {
        size_t size = secret_at(output, text);
        if (size)
            buffer_add_text(out, "***");
        else
            buffer_add_byte(out, (uint8_t)*text);
        text += size ? size : 1;
    }
}
