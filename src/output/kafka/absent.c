/* The Kafka output of a build without librdkafka. */
#include "output/kafka/kafka.h"

bool kafka_validate(const struct output *output, struct error *err)
{
    (void)output;
    error_set(err, ERROR_USAGE, "this build of tailrace leaves out Kafka");
    return error_hint(err, "Install librdkafka, and build tailrace again without --without-kafka.");
}

static void check(const struct output *output, struct stop *stop, struct report *report)
{
    (void)stop;
    struct error err;
    if (!kafka_validate(output, &err))
        report_add(report, arena_printf(&report->arena, "output %s", output->name), FINDING_FAIL,
                   err.message, err.hint);
}

static struct publisher *refuse(const struct output *output, const char *stream, struct error *err)
{
    (void)stream;
    (void)!kafka_validate(output, err);
    return NULL;
}

const struct publisher_ops kafka_publisher_ops = {
    .check = check, .open = refuse, .max_messages = 1, .max_bytes = 1};
