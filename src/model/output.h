/* What the settings ask of one output. */
#pragma once

#include "model/filter.h"
#include "model/rule.h"

enum output_kind {
    OUTPUT_KAFKA,   /* kafka://HOST:PORT[,HOST:PORT...] */
    OUTPUT_SNS,     /* arn:aws:sns:REGION:ACCOUNT:TOPIC */
    OUTPUT_SQS,     /* arn:aws:sqs:REGION:ACCOUNT:QUEUE */
    OUTPUT_WEBHOOK, /* http:// or https:// */
};

/* For an event that is larger than the other side takes. */
enum oversize_policy {
    OVERSIZE_HOLD,     /* the output waits, and says why */
    OVERSIZE_KEY_ONLY, /* it is sent without its values, and marked */
};

struct property {
    const char *name;
    const char *value; /* may be a secret */
};

/* Strings that are not set are NULL. */
struct output {
    const char *name;
    const char *origin; /* "FILE:LINE" */
    enum output_kind kind;
    const char *url; /* a secret */
    int format;      /* enum format */
    int64_t timeout_ms;
    uint64_t max_event_bytes; /* what the other side takes, less the publisher's own additions */
    enum oversize_policy oversize;

    struct filter filter;
    unsigned ops; /* a bit for each enum event_op */
    struct rules rules;

    /* Kafka */
    const char *topic; /* with {stream}, {db} and {table} */
    struct property *properties;
    size_t property_count;

    /* SNS and SQS */
    const char *endpoint; /* in place of AWS's own */
    const char *profile;
    unsigned concurrency;

    /* A webhook */
    struct span secret;
};

struct outputs {
    struct output *items;
    size_t count;
};
