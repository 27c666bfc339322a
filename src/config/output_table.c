#include "config/output_table.h"

#define FIELD(member) .offset = offsetof(struct output_draft, member)
#define KAFKA (1U << OUTPUT_KAFKA)
#define AWS (1U << OUTPUT_SNS | 1U << OUTPUT_SQS)
#define WEBHOOK (1U << OUTPUT_WEBHOOK)

static const char *const topic_placeholders[] = {"{stream}", "{db}", "{table}", NULL};

static const char *const oversize_policies[] = {
    [OVERSIZE_HOLD] = "hold",
    [OVERSIZE_KEY_ONLY] = "key_only",
    NULL,
};

const struct output_key output_keys[] = {
    {.setting = {"name", SETTING_NAME, FIELD(output.name), .min = 1, .max = 64}},
    {.setting = {.name = "url"}, .form = FORM_URL},
    {.setting = {"url_file", SETTING_PATH, FIELD(url_file)}},
    {.setting = {"format", SETTING_CHOICE, FIELD(format), .fallback = "json",
                 .choices = format_names}},
    {.setting = {"timeout", SETTING_DURATION, FIELD(output.timeout_ms), .fallback = "30s",
                 .min = 1000, .max = 3600000}},
    {.setting = {"tables", SETTING_PATTERNS, FIELD(tables), .min = 1}},
    {.setting = {"exclude_tables", SETTING_PATTERNS, FIELD(exclude_tables)}},
    {.setting = {.name = "ops"}, .form = FORM_OPS},
    {.setting = {"copied_rows", SETTING_SWITCH, FIELD(copied_rows)}},
    {.setting = {.name = "columns"}, .form = FORM_RULE},
    {.setting = {.name = "exclude"}, .form = FORM_RULE},
    {.setting = {.name = "clean"}, .form = FORM_RULE},
    {.setting = {.name = "mask"}, .form = FORM_RULE},
    {.setting = {.name = "where"}, .form = FORM_RULE},
    {.setting = {.name = "rules"}, .form = FORM_RULES},
    {.setting = {"max_event_size", SETTING_SIZE, FIELD(max_event_bytes), .min = 1 << 10,
                 .max = 1 << 30}},
    {.setting = {"oversize", SETTING_CHOICE, FIELD(oversize), .fallback = "hold",
                 .choices = oversize_policies}},
    {.setting = {"topic", SETTING_TEMPLATE, FIELD(output.topic),
                 .fallback = "{stream}.{db}.{table}", .choices = topic_placeholders},
     .kinds = KAFKA},
    {.setting = {.name = "properties"}, .form = FORM_PROPERTIES, .kinds = KAFKA},
    {.setting = {.name = "property_files"}, .form = FORM_PROPERTY_FILES, .kinds = KAFKA},
    {.setting = {"endpoint", SETTING_WEBHOOK, FIELD(output.endpoint)}, .kinds = AWS},
    {.setting = {"profile", SETTING_TEXT, FIELD(output.profile)}, .kinds = AWS},
    {.setting = {"concurrency", SETTING_COUNT, FIELD(concurrency), .fallback = "8", .min = 1,
                 .max = 64},
     .kinds = AWS},
    {.setting = {"secret_file", SETTING_PATH, FIELD(secret_file)}, .kinds = WEBHOOK},
};

const size_t output_key_count = COUNT_OF(output_keys);

/* Kafka takes 1,000,000 bytes as installed; the rest is for headers. */
const char *const output_default_sizes[] = {
    [OUTPUT_KAFKA] = "970kB",
    [OUTPUT_SNS] = "256kB",
    [OUTPUT_SQS] = "1MB",
    [OUTPUT_WEBHOOK] = "16MB",
};
