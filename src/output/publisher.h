/* Where an output sends its events. A publisher is used by one thread. */
#pragma once

#include "base/stop.h"
#include "format/format.h"
#include "model/output.h"
#include "model/report.h"

struct message {
    const char *id; /* the same whenever the event is sent again */
    struct table_name table;
    const char *op;
    int64_t version;
    int64_t committed_us;
    /* Messages with one lane keep their order. It is a hash of the table and the row's key, or of
     * the table alone if that has no key, and never changes between releases. */
    uint64_t lane;
    bool whole_table; /* so it keeps its place among all of the table's messages */
    struct formatted content;
};

struct publisher;

struct publisher_ops {
    /* Adds a finding for whether the other side can be reached. It sends no message. */
    void (*check)(const struct output *output, struct stop *stop, struct report *report);

    /* Borrows `output` and `stream`. It need not connect. */
    struct publisher *(*open)(const struct output *output, const char *stream, struct error *err);
    void (*close)(struct publisher *publisher);

    /* True once the other side has durably taken every message. It retries what passes quickly,
     * but returns within about output->timeout_ms of the last progress, and at once at a stop.
     * After a failure the publisher is closed, and a new one gets the messages again from *taken
     * on, which is the count of leading ones that surely arrived. */
    bool (*send)(struct publisher *publisher, const struct message *messages, size_t count,
                 size_t *taken, struct stop *stop, struct error *err);

    /* The bytes that count against output->max_event_bytes. NULL if they are just its content. */
    size_t (*measure)(const struct output *output, const struct message *message);

    /* The most that one call of `send` gets, unless a single message is larger. */
    size_t max_messages;
    size_t max_bytes;
};
