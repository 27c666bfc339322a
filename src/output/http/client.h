/* HTTP POSTs through libcurl, one or many at a time, on connections that are kept open.
 * A client and its calls are used by one thread. No error quotes a URL or a reply. */
#pragma once

#include <curl/curl.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/stop.h"

/* A zeroed struct is ready for http_call_prepare. It must not be moved until it is freed. */
struct http_call {
    CURL *curl;
    struct curl_slist *headers;
    struct buffer body;

    /* Once it has ended */
    CURLcode code;
    long status;         /* 0 if there was no answer */
    struct buffer reply; /* the first 64 KB */
};

/* Starts a request afresh, but for its body. Redirects are never followed. */
void http_call_prepare(struct http_call *call, const char *url, int64_t timeout_ms);
void http_call_header(struct http_call *call, const char *format, ...) PRINTF_LIKE(2, 3);
void http_call_free(struct http_call *call);

/* True for a status of 2xx. Else ERROR_RETRY if the same request may work later, or ERROR_SETUP. */
MUST_CHECK bool http_call_ok(const struct http_call *call, struct error *err);

/* What the reply's Retry-After asks for, or 0. */
int64_t http_call_retry_after_ms(const struct http_call *call);

struct http_client;

struct http_client *http_client_new(void);
void http_client_free(struct http_client *client); /* after its calls */

void http_start(struct http_client *client, struct http_call *call);
void http_cancel(struct http_client *client, struct http_call *call);

/* A started call that has ended, or NULL. It waits for wait_ms at most, and never so long that a
 * caller who watches a stop would be late. */
struct http_call *http_next(struct http_client *client, int64_t wait_ms);

/* Starts the client's only call, and waits for its end or the stop. */
void http_perform(struct http_client *client, struct http_call *call, const struct stop *stop);
