#include "monitor/webhook.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/stop.h"
#include "output/http/client.h"

enum {
    MAX_WAITING = 100,
    MAX_TRIES = 5,
    FIRST_RETRY_MS = 500,
    RETRY_FACTOR = 4,
    TIMEOUT_MS = 10000,
};

struct letter {
    char *url;
    char *json;
};

struct webhook {
    pthread_t thread;
    struct stop *stop;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct letter ring[MAX_WAITING]; /* the first stays here while it is being sent */
    size_t first;
    size_t count;
    bool overflowed; /* since it was last empty */
};

static bool try_once(const struct letter *letter, const struct stop *stop, struct error *err)
{
    struct http_client *client = http_client_new();
    struct http_call call = {0};
    http_call_prepare(&call, letter->url, TIMEOUT_MS);
    http_call_header(&call, "Content-Type: application/json");
    buffer_add_text(&call.body, letter->json);
    http_perform(client, &call, stop);
    bool ok = http_call_ok(&call, err);
    http_call_free(&call);
    http_client_free(client);
    return ok || error_hint(err, "Check notify.url, and that this host can reach it.");
}

static void deliver(const struct letter *letter, struct stop *stop)
{
    struct error err;
    int64_t delay_ms = FIRST_RETRY_MS;
    for (unsigned try = 1; !try_once(letter, stop, &err); try++, delay_ms *= RETRY_FACTOR) {
        if (err.kind != ERROR_RETRY || try == MAX_TRIES || !stop_sleep(stop, delay_ms)) {
            log_failure(LOG_LEVEL_WARN, "the webhook was not told", &err);
            return;
        }
    }
}

static void remove_first(struct webhook *webhook)
{
    free(webhook->ring[webhook->first].url);
    free(webhook->ring[webhook->first].json);
    webhook->first = (webhook->first + 1) % MAX_WAITING;
    if (--webhook->count == 0)
        webhook->overflowed = false;
}

static void *run(void *context)
{
    struct webhook *webhook = context;
    pthread_mutex_lock(&webhook->mutex);
    while (!stop_is_raised(webhook->stop)) {
        if (!webhook->count) {
            pthread_cond_wait(&webhook->changed, &webhook->mutex);
            continue;
        }
        struct letter letter = webhook->ring[webhook->first];
        pthread_mutex_unlock(&webhook->mutex);
        deliver(&letter, webhook->stop);
        pthread_mutex_lock(&webhook->mutex);
        remove_first(webhook);
        pthread_cond_broadcast(&webhook->changed);
    }
    pthread_mutex_unlock(&webhook->mutex);
    return NULL;
}

struct webhook *webhook_open(void)
{
    struct webhook *webhook = mem_new(1, sizeof *webhook);
    webhook->stop = stop_new(NULL);
    pthread_mutex_init(&webhook->mutex, NULL);
    pthread_cond_init(&webhook->changed, NULL);
    webhook->thread = thread_start_masked("webhook", run, webhook);
    return webhook;
}

void webhook_post(struct webhook *webhook, const char *url, const char *json)
{
    pthread_mutex_lock(&webhook->mutex);
    if (webhook->count < MAX_WAITING) {
        webhook->ring[(webhook->first + webhook->count++) % MAX_WAITING] =
            (struct letter){mem_strdup(url), mem_strdup(json)};
        pthread_cond_broadcast(&webhook->changed);
    } else if (!webhook->overflowed) {
        webhook->overflowed = true;
        log_warn("%d messages wait for the webhook, so newer ones are left out", MAX_WAITING);
    }
    pthread_mutex_unlock(&webhook->mutex);
}

void webhook_close(struct webhook *webhook, int64_t patience_ms)
{
    int64_t deadline_ms = clock_monotonic_ms() + patience_ms;
    pthread_mutex_lock(&webhook->mutex);
    while (webhook->count && clock_monotonic_ms() < deadline_ms)
        condition_wait(&webhook->changed, &webhook->mutex, deadline_ms - clock_monotonic_ms());
    stop_raise(webhook->stop);
    pthread_cond_broadcast(&webhook->changed);
    pthread_mutex_unlock(&webhook->mutex);
    pthread_join(webhook->thread, NULL);
    if (webhook->count)
        log_warn("messages that were never sent to the webhook: %zu", webhook->count);
    while (webhook->count)
        remove_first(webhook);
    pthread_cond_destroy(&webhook->changed);
    pthread_mutex_destroy(&webhook->mutex);
    stop_free(webhook->stop);
    free(webhook);
}
