#include "model/output.h"

const char *const format_names[] = {
    [FORMAT_JSON] = "json",
    [FORMAT_MSGPACK] = "msgpack",
    [FORMAT_DEBEZIUM] = "debezium",
    NULL,
};

const char *const output_kind_names[] = {
    [OUTPUT_KAFKA] = "kafka",
    [OUTPUT_SNS] = "sns",
    [OUTPUT_SQS] = "sqs",
    [OUTPUT_WEBHOOK] = "webhook",
};
