/* Batches to SNS or SQS, several at a time, in the order that lanes.h allows. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/mem.h"
#include "output/http/aws_check.h"
#include "output/http/aws_session.h"
#include "output/http/lanes.h"
#include "output/http/publishers.h"

enum {
    MAX_MESSAGES = 1000,
    MAX_BYTES = 8 << 20,
    FIRST_PAUSE_MS = 20,
    MAX_SETBACKS = 8, /* in a row; the pauses between them add up to 2.5 s at most */
};

struct batch {
    struct http_call call; /* first, so that an ended call leads to its batch */
    size_t indexes[AWS_BATCH_ENTRIES];
    size_t count; /* 0 unless it is on its way */
    size_t bytes;
    unsigned round;
};

struct aws_publisher {
    struct aws_session session;
    struct batch *batches; /* as many as the output's concurrency */
    struct aws_entry entries[AWS_BATCH_ENTRIES];
    size_t batch_bytes; /* a larger message goes alone */
};

/* One call of `send`. */
struct sending {
    struct aws_publisher *aws;
    const struct message *messages;
    struct lanes *lanes;
    size_t busy;
    unsigned round;    /* rises at each pause, so batches that fail together count once */
    unsigned setbacks; /* since a message last arrived */
    int64_t progress_ms;
    int64_t resume_ms;
    bool failed; /* nothing more is started */
    struct error *err;
};

static void start(struct sending *sending, struct batch *batch, struct stop *stop)
{
    struct aws_publisher *aws = sending->aws;
    struct aws_session *session = &aws->session;
    size_t ready = lanes_ready(sending->lanes, batch->indexes, AWS_BATCH_ENTRIES);
    if (!ready)
        return;
    if (!aws_session_prepare(session, &batch->call, session->service->send_action, stop,
                             sending->err)) {
        sending->failed = true;
        return;
    }
    for (batch->bytes = 0; batch->count < ready; batch->count++) {
        size_t index = batch->indexes[batch->count];
        struct aws_entry *entry = &aws->entries[batch->count];
        aws_entry_fill(entry, session->output, &sending->messages[index]);
        size_t bytes = batch->bytes + aws_entry_size(entry);
        if (batch->count && bytes > aws->batch_bytes)
            break;
        batch->bytes = bytes;
        lanes_sent(sending->lanes, index);
    }
    session->service->write_batch(&batch->call.body, session->output, session->endpoint,
                                  aws->entries, batch->count);
    batch->round = sending->round;
    http_start(session->client, &batch->call);
    sending->busy++;
}

static void start_all(struct sending *sending, struct stop *stop)
{
    for (size_t i = 0; i < sending->aws->session.output->concurrency && !sending->failed; i++) {
        struct batch *batch = &sending->aws->batches[i];
        if (batch->count)
            continue;
        start(sending, batch, stop);
        if (!batch->count)
            return;
    }
}

/* Pauses all batches for a while that doubles, and of which up to half is left to chance. */
static bool back_off(struct sending *sending, const struct batch *batch)
{
    int64_t now_ms = clock_monotonic_ms();
    if (now_ms - sending->progress_ms >= sending->aws->session.output->timeout_ms)
        return false;
    if (batch->round != sending->round)
        return true;
    int64_t pause_ms = (int64_t)FIRST_PAUSE_MS << sending->setbacks;
    sending->resume_ms = now_ms + pause_ms - clock_wall_us() % (pause_ms / 2);
    sending->round++;
    return ++sending->setbacks < MAX_SETBACKS;
}

static bool may_retry(struct sending *sending, const struct batch *batch, enum aws_cause cause)
{
    struct aws_publisher *aws = sending->aws;
    if (cause == AWS_BATCH_TOO_LONG && batch->count > 1) {
        aws->batch_bytes = MIN(aws->batch_bytes, batch->bytes / 2);
        return true;
    }
    if (cause == AWS_EXPIRED && batch->round == sending->round) {
        aws->session.credentials.renew_us = 0;
        return sending->setbacks < 2 && back_off(sending, batch);
    }
    return (cause == AWS_PASSING || cause == AWS_EXPIRED) && back_off(sending, batch);
}

static enum aws_cause explain_entry(const struct sending *sending, const struct message *message,
                                    const struct aws_fault *fault, struct error *err)
{
    const struct aws_session *session = &sending->aws->session;
    if (!*fault->code) {
        error_set(err, ERROR_RETRY, "the reply does not say that %s took the messages",
                  session->service->title);
        error_hint(err, "Check the output's endpoint, and any proxy on the way.");
        return AWS_PASSING;
    }
    enum aws_cause cause = aws_session_explain(session, fault, err);
    error_detail(err, "That was for event %s of %s.%s, of %zu bytes.", message->id,
                 message->table.db, message->table.table, aws_measure(session->output, message));
    return cause;
}

static void finish(struct sending *sending, struct batch *batch)
{
    struct aws_reply reply;
    struct error err;
    enum aws_cause cause = AWS_PASSING;
    bool answered = aws_session_read(&sending->aws->session, &batch->call, &reply, &cause, &err);
    bool whole = answered;
    for (size_t i = 0; i < batch->count; i++) {
        bool arrived = answered && reply.entries[i].arrived;
        lanes_settle(sending->lanes, batch->indexes[i], arrived);
        whole = whole && arrived;
        if (arrived) {
            sending->progress_ms = clock_monotonic_ms();
            sending->setbacks = 0;
        } else if (answered && cause == AWS_PASSING) { /* a lasting cause is the one to tell */
            cause = explain_entry(sending, &sending->messages[batch->indexes[i]],
                                  &reply.entries[i].fault, &err);
        }
    }
    if (!answered && cause == AWS_BATCH_TOO_LONG && batch->count == 1)
        explain_entry(sending, &sending->messages[batch->indexes[0]], &reply.fault, &err);
    if (!whole && !sending->failed && !may_retry(sending, batch, cause)) {
        sending->failed = true;
        *sending->err = err;
    }
    batch->count = 0;
    sending->busy--;
}

/* After a failure the batches on their way are still waited for, so that none of them can arrive
 * among those of the next attempt. */
static bool aws_send(struct publisher *publisher, const struct message *messages, size_t count,
                     size_t *taken, struct stop *stop, struct error *err)
{
    struct aws_publisher *aws = (void *)publisher;
    struct sending sending = {
        .aws = aws,
        .messages = messages,
        .lanes = lanes_new(messages, count),
        .progress_ms = clock_monotonic_ms(),
        .err = err,
    };
    while (!stop_is_raised(stop) && lanes_taken(sending.lanes) < count) {
        int64_t pause_ms = sending.resume_ms - clock_monotonic_ms();
        if (pause_ms <= 0)
            start_all(&sending, stop);
        if (sending.failed && !sending.busy)
            break;
        struct http_call *ended =
            http_next(aws->session.client, pause_ms > 0 ? pause_ms : INT64_MAX);
        if (ended)
            finish(&sending, (struct batch *)ended);
    }
    *taken = lanes_taken(sending.lanes);
    lanes_free(sending.lanes);
    if (*taken < count && !sending.failed)
        error_set(err, ERROR_RETRY, "it was stopped");
    return *taken == count;
}

static struct publisher *aws_open(const struct output *output, const char *stream,
                                  struct error *err)
{
    (void)stream;
    struct aws_publisher *aws = mem_new(1, sizeof *aws);
    if (!aws_session_open(&aws->session, output, err)) {
        free(aws);
        return NULL;
    }
    aws->batches = mem_new(output->concurrency, sizeof *aws->batches);
    aws->batch_bytes = AWS_TOPIC_BYTES;
    return (void *)aws;
}

static void aws_close(struct publisher *publisher)
{
    struct aws_publisher *aws = (void *)publisher;
    for (size_t i = 0; i < aws->session.output->concurrency; i++) {
        if (aws->batches[i].count)
            http_cancel(aws->session.client, &aws->batches[i].call);
        http_call_free(&aws->batches[i].call);
    }
    for (size_t i = 0; i < AWS_BATCH_ENTRIES; i++)
        aws_entry_free(&aws->entries[i]);
    aws_session_close(&aws->session);
    free(aws->batches);
    free(aws);
}

const struct publisher_ops aws_publisher_ops = {
    .check = aws_check,
    .open = aws_open,
    .close = aws_close,
    .send = aws_send,
    .measure = aws_measure,
    .max_messages = MAX_MESSAGES,
    .max_bytes = MAX_BYTES,
};
