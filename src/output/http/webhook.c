#include "output/http/publishers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/mem.h"
#include "output/http/client.h"
#include "output/http/finding.h"
#include "output/http/signature.h"

enum {
    MAX_MESSAGES = 500,
    MAX_BYTES = 1000 * 1000, /* with the commas, still under the 1 MB that nginx takes */
    MAX_TRIES = 4,
    MAX_BACKOFF_MS = 1000,
    STATUS_TOO_LARGE = 413,
    MSGPACK_ARRAY_16 = 0xdc,
};

struct webhook_publisher {
    const struct output *output;
    const char *stream;
    struct buffer key;
    struct http_client *client;
    struct http_call call;
    size_t batch_bytes; /* falls when the receiver finds a batch too large */
};

/* An array of as many events as fit, and at least one. Returns their count. */
static size_t fill_body(struct webhook_publisher *hook, const struct message *messages,
                        size_t count)
{
    size_t fit = 1;
    size_t size = messages[0].content.body.size;
    while (fit < count && (size += messages[fit].content.body.size) <= hook->batch_bytes)
        fit++;

    struct buffer *body = &hook->call.body;
    bool text = format_is_text(hook->output->format);
    buffer_clear(body, 4 * (size_t)MAX_BYTES);
    if (!text) {
        buffer_add_byte(body, MSGPACK_ARRAY_16);
        buffer_add_be(body, fit, 2);
    }
    for (size_t i = 0; i < fit; i++) {
        if (text)
            buffer_add_byte(body, i ? ',' : '[');
        buffer_add(body, messages[i].content.body.bytes, messages[i].content.body.size);
    }
    if (text)
        buffer_add_byte(body, ']');
    return fit;
}

/* Two batches have one id only if they hold the same events, so a receiver may skip the second. */
static char *batch_id(const struct message *messages, size_t count)
{
    struct buffer ids = {0};
    for (size_t i = 0; i < count; i++)
        buffer_add(&ids, messages[i].id, strlen(messages[i].id) + 1);
    XXH128_hash_t hash = XXH3_128bits(ids.bytes, ids.size);
    buffer_free(&ids);
    return mem_printf("msg_%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static void post(struct webhook_publisher *hook, const char *id, int64_t timeout_ms,
                 const struct stop *stop)
{
    const struct output *output = hook->output;
    struct http_call *call = &hook->call;
    int64_t seconds = clock_wall_us() / 1000000;
    http_call_prepare(call, output->url, timeout_ms);
    http_call_header(call, "Content-Type: application/%s",
                     format_is_text(output->format) ? "json" : "vnd.msgpack");
    http_call_header(call, "Expect:");
    http_call_header(call, "tailrace-stream: %s", hook->stream);
    http_call_header(call, "webhook-id: %s", id);
    http_call_header(call, "webhook-timestamp: %" PRId64, seconds);
    if (hook->key.size) {
        char *signature =
            signature_make(buffer_span(&hook->key), id, seconds, buffer_span(&call->body));
        http_call_header(call, "webhook-signature: %s", signature);
        free(signature);
    }
    http_perform(hook->client, call, stop);
}

static bool post_with_retries(struct webhook_publisher *hook, const char *id, struct stop *stop,
                              struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + hook->output->timeout_ms;
    int64_t delay_ms = 0;
    for (unsigned try = 1;; try++) {
        post(hook, id, deadline_ms - clock_monotonic_ms(), stop);
        if (http_call_ok(&hook->call, err))
            return true;
        if (err->kind != ERROR_RETRY)
            return false;
        int64_t asked_ms = http_call_retry_after_ms(&hook->call);
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        int64_t pause_ms = try < MAX_TRIES ? backoff_next(&delay_ms, MAX_BACKOFF_MS) : 0;
        pause_ms = MAX(pause_ms, asked_ms);
        if (!stop_sleep(stop, MAX(MIN(pause_ms, left_ms), 0)) || try == MAX_TRIES ||
            pause_ms >= left_ms)
            return false;
    }
}

static bool advise(const struct webhook_publisher *hook, const struct message *first,
                   struct error *err)
{
    long status = hook->call.status;
    if (status == STATUS_TOO_LARGE) {
        error_detail(err, "The batch held only event %s of %s.%s, of %zu bytes.", first->id,
                     first->table.db, first->table.table, first->content.body.size);
        return error_hint(err, "Raise the receiver's limit, or set the output's max_event_size "
                               "below it, with oversize = \"key_only\".");
    }
    if (status == 401 || status == 403)
        return error_hint(err, "Check that the receiver has the secret of the output's "
                               "secret_file, and that both clocks are right.");
    if (status >= 300)
        return error_hint(err, "Check the output's url, and the receiver's log.");
    return error_hint(err, "Check the output's url, and that this host can reach it.");
}

static bool webhook_send(struct publisher *publisher, const struct message *messages, size_t count,
                         size_t *taken, struct stop *stop, struct error *err)
{
    struct webhook_publisher *hook = (void *)publisher;
    for (*taken = 0; *taken < count;) {
        const struct message *first = messages + *taken;
        size_t fit = fill_body(hook, first, count - *taken);
        char *id = batch_id(first, fit);
        bool ok = post_with_retries(hook, id, stop, err);
        free(id);
        if (ok)
            *taken += fit;
        else if (hook->call.status == STATUS_TOO_LARGE && fit > 1)
            hook->batch_bytes = MIN(hook->batch_bytes, hook->call.body.size) / 2;
        else
            return advise(hook, first, err);
    }
    return true;
}

static struct publisher *webhook_open(const struct output *output, const char *stream,
                                      struct error *err)
{
    struct buffer key = {0};
    if (!signature_key(output->secret, &key, err)) {
        buffer_free(&key);
        return NULL;
    }
    struct webhook_publisher *hook = mem_new(1, sizeof *hook);
    *hook = (struct webhook_publisher){
        .output = output,
        .stream = stream,
        .key = key,
        .client = http_client_new(),
        .batch_bytes = MAX_BYTES,
    };
    return (void *)hook;
}

static void webhook_close(struct publisher *publisher)
{
    struct webhook_publisher *hook = (void *)publisher;
    http_call_free(&hook->call);
    http_client_free(hook->client);
    buffer_free(&hook->key);
    free(hook);
}

static void webhook_check(const struct output *output, struct stop *stop, struct report *report)
{
    struct error err;
    struct webhook_publisher *hook = (void *)webhook_open(output, "", &err);
    if (!hook) {
        finding_from_error(report, output, FINDING_FAIL, &err);
        return;
    }
    http_call_prepare(&hook->call, output->url, output->timeout_ms);
    curl_easy_setopt(hook->call.curl, CURLOPT_CONNECT_ONLY, 1L);
    http_perform(hook->client, &hook->call, stop);
    if (hook->call.code == CURLE_OK || http_call_ok(&hook->call, &err)) {
        finding_pass(report, output, "the webhook's host takes connections");
    } else {
        error_hint(&err, "Check the output's url, and that this host can reach it.");
        finding_from_error(report, output, FINDING_FAIL, &err);
    }
    webhook_close((void *)hook);
}

const struct publisher_ops webhook_publisher_ops = {
    .check = webhook_check,
    .open = webhook_open,
    .close = webhook_close,
    .send = webhook_send,
    .max_messages = MAX_MESSAGES,
    .max_bytes = MAX_BYTES,
};
