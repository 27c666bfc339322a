#include "config/destination.h"

#include <strings.h>

#include "base/mem.h"
#include "base/text.h"
#include "config/text.h"
#include "config/url.h"
#include "config/values.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    MAX_URL_BYTES = 4096,
    ACCOUNT_DIGITS = 12,
    MAX_TOPIC_BYTES = 256,
    MAX_QUEUE_BYTES = 80,
};

static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The text up to the separator or the end. Moves past both. */
static const char *take(struct arena *arena, const char **text, char separator)
{
    const char *end = strchrnul(*text, separator);
    const char *part = arena_copy(arena, *text, (size_t)(end - *text));
    *text = *end ? end + 1 : end;
    return part;
}

static bool parse_brokers(struct arena *arena, const char *text, struct output *output,
                          struct error *err)
{
    const char *hosts = take(arena, &text, '/');
    const char *url = "kafka://";
    bool ok = *hosts && !*text;
    for (const char *joint = ""; ok && *hosts; joint = ",") {
        const char *host = take(arena, &hosts, ',');
        host = text_trim(arena, host, strlen(host));
        const char *colon = strrchr(host, ':');
        if (!colon || strchr(colon, ']'))
            host = arena_printf(arena, "%s:9092", host);
        struct endpoint endpoint;
        ok = url_parse_address(arena, host, &endpoint, err);
        url = arena_printf(arena, "%s%s%s", url, joint, host);
    }
    output->kind = OUTPUT_KAFKA;
    output->url = url;
    if (ok)
        return true;
    error_set(err, ERROR_USAGE, "it is not a list of Kafka brokers");
    return error_hint(err, "Write kafka://host:9092,host:9092 and no more. A topic goes in topic, "
                           "and a user and password in properties.");
}

static bool is_resource(const char *name, size_t max_bytes)
{
    size_t size = strspn(name, LOWER UPPER DIGITS "_-");
    return size && strlen(name) <= max_bytes && (!name[size] || strcmp(name + size, ".fifo") == 0);
}

static bool parse_arn(struct arena *arena, const char *text, struct output *output,
                      struct error *err)
{
    struct arn *arn = &output->arn;
    arn->partition = take(arena, &text, ':');
    const char *service = take(arena, &text, ':');
    arn->region = take(arena, &text, ':');
    arn->account = take(arena, &text, ':');
    arn->resource = arena_strdup(arena, text);
    bool is_topic = strcmp(service, "sns") == 0;
    output->kind = is_topic ? OUTPUT_SNS : OUTPUT_SQS;
    output->url = arena_printf(arena, "arn:%s:%s:%s:%s:%s", arn->partition, service, arn->region,
                               arn->account, arn->resource);
    if ((is_topic || strcmp(service, "sqs") == 0) && text_is_made_of(arn->partition, LOWER "-") &&
        text_is_made_of(arn->region, LOWER DIGITS "-") && text_is_made_of(arn->account, DIGITS) &&
        strlen(arn->account) == ACCOUNT_DIGITS &&
        is_resource(arn->resource, is_topic ? MAX_TOPIC_BYTES : MAX_QUEUE_BYTES))
        return true;
    error_set(err, ERROR_USAGE, "it does not name an SNS topic or an SQS queue");
    return error_hint(err, "Write arn:aws:sns:eu-west-1:123456789012:topic, or "
                           "arn:aws:sqs:eu-west-1:123456789012:queue.");
}

/* What follows "arn:" for a queue's URL, in today's form or an older one; else NULL. */
static const char *queue_arn(struct arena *arena, const char *text)
{
    const char *path = after(text, "https://");
    if (!path)
        return NULL;
    const char *domain = names_fold(arena, take(arena, &path, '/'));
    const char *region = take(arena, &domain, '.');
    if (strcmp(region, "sqs") == 0)
        region = take(arena, &domain, '.');
    else if (strcmp(region, "queue") == 0)
        region = "us-east-1";
    else if (strcmp(take(arena, &domain, '.'), "queue") != 0)
        return NULL;
    bool in_china = strcmp(domain, "amazonaws.com.cn") == 0;
    if (!in_china && strcmp(domain, "amazonaws.com") != 0)
        return NULL;
    const char *partition = in_china ? "aws-cn" : after(region, "us-gov-") ? "aws-us-gov" : "aws";
    const char *account = take(arena, &path, '/');
    return arena_printf(arena, "%s:sqs:%s:%s:%s", partition, region, account,
                        take(arena, &path, '/'));
}

json_t *destination_parse(struct arena *arena, const char *text, struct output *output,
                          struct error *err)
{
    if (strlen(text) > MAX_URL_BYTES) {
        error_set(err, ERROR_USAGE, "it is longer than %d bytes", MAX_URL_BYTES);
        return NULL;
    }
    const char *brokers = after(text, "kafka://");
    const char *arn = after(text, "arn:") ? after(text, "arn:") : queue_arn(arena, text);
    if (brokers || arn) {
        bool ok = brokers ? parse_brokers(arena, brokers, output, err)
                          : parse_arn(arena, arn, output, err);
        return ok ? mem_check(json_string(output->url)) : NULL;
    }
    if (after(text, "http://") || after(text, "https://")) {
        output->kind = OUTPUT_WEBHOOK;
        return values_webhook(arena, text, &output->url, err);
    }
    error_set(err, ERROR_USAGE, "it does not start with kafka://, arn:, https:// or http://");
    error_hint(err, "Give Kafka's brokers, the ARN of an SNS topic or an SQS queue, or a "
                    "webhook's URL.");
    return NULL;
}
