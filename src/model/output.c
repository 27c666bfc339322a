#include "model/output.h"

const char *const format_names[] = {
    [FORMAT_JSON] = "json",
    [FORMAT_MSGPACK] = "msgpack",
    [FORMAT_DEBEZIUM] = "debezium",
    [FORMAT_WAL2JSON] = "wal2json",
    NULL,
};

const char *const output_kind_names[] = {
    [OUTPUT_KAFKA] = "kafka",
    [OUTPUT_SNS] = "sns",
    [OUTPUT_SQS] = "sqs",
    [OUTPUT_WEBHOOK] = "webhook",
};

bool rule_is_for_every_table(const struct rule *rule)
{
    return strcmp(rule->table.db, "*") == 0 && strcmp(rule->table.table, "*") == 0;
}
