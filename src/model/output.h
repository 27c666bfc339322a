/* What the settings ask of one output. */
#pragma once

#include "model/filter.h"
#include "model/rule.h"

enum format {
    FORMAT_JSON,
    FORMAT_MSGPACK,
    FORMAT_DEBEZIUM,
    FORMAT_WAL2JSON,
};

/* As settings and flags spell them. Ends with NULL. */
extern const char *const format_names[];

enum output_kind {
    OUTPUT_KAFKA,   /* kafka://HOST:PORT[,HOST:PORT...] */
    OUTPUT_SNS,     /* arn:aws:sns:REGION:ACCOUNT:TOPIC */
    OUTPUT_SQS,     /* arn:aws:sqs:REGION:ACCOUNT:QUEUE, also if its URL was given */
    OUTPUT_WEBHOOK, /* http:// or https:// */
};

extern const char *const output_kind_names[];

/* For an event that is larger than the other side takes. */
enum oversize_policy {
    OVERSIZE_HOLD,     /* the output waits, and says why */
    OVERSIZE_KEY_ONLY, /* it is sent without its values, and marked */
};

struct property {
    const char *name;
    const char *value; /* may be a secret */
};

/* Each part is checked, and holds only A-Z a-z 0-9 _ - and the dot of ".fifo". */
struct arn {
    const char *partition;
    const char *region;
    const char *account;
    const char *resource;
};

/* Strings that are not set are NULL. */
struct output {
    const char *name;
    const char *origin; /* "FILE:LINE" */
    enum output_kind kind;
    const char *url; /* a secret */
    enum format format;
    int64_t timeout_ms;
    uint64_t max_event_bytes; /* what the other side takes, less the publisher's own additions */
    enum oversize_policy oversize;

    struct filter filter; /* with no `include`, every table */
    unsigned ops;         /* a bit for each enum event_op */
    struct rules rules;

    /* Kafka */
    const char *topic; /* with {stream}, {db} and {table} */
    struct property *properties;
    size_t property_count;

    /* SNS and SQS */
    struct arn arn;
    const char *endpoint; /* in place of AWS's own */
    const char *profile;
    unsigned concurrency;

    /* A webhook */
    struct span secret; /* as its file spells it; or empty */
};

struct outputs {
    struct output *items;
    size_t count;
    struct rules table_rules; /* those of them all that are not for every table */
};

/* As is the one that an output's own keys make. */
bool rule_is_for_every_table(const struct rule *rule);
