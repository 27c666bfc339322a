/* How SNS and SQS differ on the wire. No I/O. */
#pragma once

#include "output/http/aws_entry.h"

enum {
    AWS_BATCH_ENTRIES = 10,
    AWS_TOPIC_BYTES = 256 * 1024, /* what a new topic takes, in a message and in a batch */
    AWS_CODE_SIZE = 80,
};

/* AWS's own sentence is never kept: it may quote a message's text or a session token. */
struct aws_fault {
    char code[AWS_CODE_SIZE]; /* or empty */
    bool ours;                /* AWS blames the sender */
};

struct aws_reply {
    struct aws_fault fault; /* of the whole request */
    struct aws_verdict {
        bool arrived; /* only if the reply says so */
        struct aws_fault fault;
    } entries[AWS_BATCH_ENTRIES];
    uint64_t max_message_bytes; /* of the topic or queue, or 0 */
};

struct aws_service {
    const char *name;  /* in hosts, signatures and policies */
    const char *title; /* for people, and in variables' names */
    const char *noun;
    const char *content_type;
    const char *target_prefix; /* for the header X-Amz-Target, or NULL */
    const char *send_action;
    const char *send_right;
    const char *describe_action; /* which is also the right's name */

    /* Each adds a request's body to `out`. The endpoint has no slash at its end. */
    void (*write_batch)(struct buffer *out, const struct output *output, const char *endpoint,
                        struct aws_entry *entries, size_t count);
    void (*write_describe)(struct buffer *out, const struct output *output, const char *endpoint);

    /* Fills what it finds into a zeroed reply. The text may be anything. */
    void (*read)(const char *text, struct aws_reply *reply);
};

extern const struct aws_service aws_sns;
extern const struct aws_service aws_sqs;

/* Takes as much of `text` as looks like an error's code. */
static inline void aws_fault_set(struct aws_fault *fault, const char *text, bool ours)
{
    size_t size = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._");
    *fault = (struct aws_fault){.ours = ours};
    memcpy(fault->code, text, size < AWS_CODE_SIZE ? size : AWS_CODE_SIZE - 1);
}

/* An entry's id is its index. NULL for any other text. */
static inline struct aws_verdict *aws_verdict_of(struct aws_reply *reply, struct span id)
{
    bool known = id.size == 1 && id.bytes[0] >= '0' && id.bytes[0] <= '9';
    return known ? &reply->entries[id.bytes[0] - '0'] : NULL;
}
