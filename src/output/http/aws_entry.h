/* A message as SNS and SQS take it: text that XML allows, with attributes. No I/O. */
#pragma once

#include "output/publisher.h"

enum {
    AWS_ATTRIBUTE_COUNT = 4,
};

/* A zeroed struct is ready to be filled, and may be filled again. */
struct aws_entry {
    struct buffer body; /* base64, unless the format is text */
    struct property attributes[AWS_ATTRIBUTE_COUNT];
    const char *deduplication_id; /* NULL unless the topic or queue is FIFO */
    char group_id[17];
    struct buffer table;
};

/* Borrows from the message. */
void aws_entry_fill(struct aws_entry *entry, const struct output *output,
                    const struct message *message);
void aws_entry_free(struct aws_entry *entry);

/* As AWS counts it: the body, and each attribute's name, type and value. */
size_t aws_entry_size(const struct aws_entry *entry);
size_t aws_measure(const struct output *output, const struct message *message);
