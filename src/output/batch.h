/* Formatted events for one call of a publisher. No I/O. Used by one thread at a time. */
#pragma once

#include "output/publisher.h"

struct batch {
    const struct output *output;
    const struct publisher_ops *ops;
    struct formatter *formatter;
    struct arena arena;
    struct buffer scratch;
    struct table_name table; /* the last message's, in the arena */

    struct message *messages;
    uint64_t *sequences; /* of each message's event */
    size_t count;
    size_t bytes;
};

enum batch_outcome {
    BATCH_TOOK,     /* also an event that the format lacks */
    BATCH_FULL,     /* offer the event again once the batch is sent and cleared */
    BATCH_OVERSIZE, /* with ERROR_TABLE: the output cannot get past it */
};

/* Borrows all three. */
void batch_open(struct batch *batch, const struct output *output, const struct publisher_ops *ops,
                const char *stream);
void batch_close(struct batch *batch);

enum batch_outcome batch_add(struct batch *batch, const struct event *event, struct error *err);
void batch_clear(struct batch *batch);
