#include "output/http/client.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/mem.h"

enum {
    MAX_REPLY_BYTES = 64 * 1024,
    MAX_RETRY_AFTER_SECONDS = 3600,
    MAX_CONNECTIONS = 256,
    POLL_MS = 50,
};

struct http_client {
    CURLM *multi;
};

static size_t keep_reply(const char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *reply = context;
    buffer_add(reply, bytes, MIN(size * count, MAX_REPLY_BYTES - reply->size));
    return size * count;
}

void http_call_prepare(struct http_call *call, const char *url, int64_t timeout_ms)
{
    if (!call->curl)
        call->curl = mem_check(curl_easy_init());
    CURL *curl = call->curl;
    curl_easy_reset(curl);
    curl_slist_free_all(call->headers);
    call->headers = NULL;
    call->code = CURLE_ABORTED_BY_CALLBACK;
    call->status = 0;
    call->reply.size = 0;
    curl_easy_setopt(curl, CURLOPT_PRIVATE, call);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tailrace/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &call->reply);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX(timeout_ms, 1)); /* 0 is for ever */
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* waits for no name lookup that it gave up */
}

void http_call_header(struct http_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = mem_vprintf(format, arguments);
    va_end(arguments);
    call->headers = mem_check(curl_slist_append(call->headers, line));
    free(line);
}

void http_call_free(struct http_call *call)
{
    curl_easy_cleanup(call->curl);
    curl_slist_free_all(call->headers);
    buffer_free(&call->body);
    buffer_free(&call->reply);
    *call = (struct http_call){0};
}

/* libcurl's detailed messages quote the URL, so only its fixed ones are used. */
bool http_call_ok(const struct http_call *call, struct error *err)
{
    long status = call->status;
    if (status / 100 == 2)
        return true;
    if (call->code == CURLE_PEER_FAILED_VERIFICATION) {
        error_set(err, ERROR_SETUP, "its certificate is not trusted");
        return error_detail(err, "It must name the host, be in date, and come from an authority "
                                 "in this system's store.");
    }
    if (status < 200)
        return error_set(err, ERROR_RETRY, "%s", curl_easy_strerror(call->code));
    error_set(err, status >= 500 || status == 408 || status == 429 ? ERROR_RETRY : ERROR_SETUP,
              "it answered with HTTP status %ld", status);
    if (status / 100 == 3)
        error_detail(err, "Redirects are not followed.");
    return false;
}

int64_t http_call_retry_after_ms(const struct http_call *call)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(call->curl, CURLINFO_RETRY_AFTER, &seconds);
    return seconds < 0 ? 0 : MIN(seconds, MAX_RETRY_AFTER_SECONDS) * 1000;
}

struct http_client *http_client_new(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct http_client *client = mem_new(1, sizeof *client);
    client->multi = mem_check(curl_multi_init());
    /* The default follows the calls under way, so each lull would close connections. */
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)MAX_CONNECTIONS);
    return client;
}

void http_client_free(struct http_client *client)
{
    curl_multi_cleanup(client->multi);
    free(client);
    curl_global_cleanup();
}

void http_start(struct http_client *client, struct http_call *call)
{
    curl_easy_setopt(call->curl, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(call->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
    curl_easy_setopt(call->curl, CURLOPT_POSTFIELDS, buffer_text(&call->body));
    curl_multi_add_handle(client->multi, call->curl);
}

void http_cancel(struct http_client *client, struct http_call *call)
{
    curl_multi_remove_handle(client->multi, call->curl);
}

static struct http_call *advance(struct http_client *client)
{
    int count = 0;
    curl_multi_perform(client->multi, &count);
    const CURLMsg *ended = curl_multi_info_read(client->multi, &count);
    if (!ended)
        return NULL;
    char *context = NULL;
    curl_easy_getinfo(ended->easy_handle, CURLINFO_PRIVATE, &context);
    struct http_call *call = (void *)context;
    call->code = ended->data.result;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &call->status);
    curl_multi_remove_handle(client->multi, call->curl);
    return call;
}

struct http_call *http_next(struct http_client *client, int64_t wait_ms)
{
    struct http_call *call = advance(client);
    if (call || wait_ms <= 0)
        return call;
    curl_multi_poll(client->multi, NULL, 0, (int)MIN(wait_ms, POLL_MS), NULL);
    return advance(client);
}

void http_perform(struct http_client *client, struct http_call *call, const struct stop *stop)
{
    http_start(client, call);
    while (!stop_is_raised(stop))
        if (http_next(client, POLL_MS))
            return;
    http_cancel(client, call);
}
