/* Signed requests to one topic or queue, and what their failures mean. Used by one thread. */
#pragma once

#include "output/http/aws_credentials.h"
#include "output/http/aws_service.h"
#include "output/http/client.h"

struct aws_session {
    const struct output *output;
    const struct aws_service *service;
    char *endpoint;
    struct aws_credentials credentials;
    struct http_client *client;
};

/* Borrows the output, and connects to nothing. */
MUST_CHECK bool aws_session_open(struct aws_session *session, const struct output *output,
                                 struct error *err);
void aws_session_close(struct aws_session *session);

/* Readies a call, with an empty body, for libcurl to sign. It fails only for want of keys. */
MUST_CHECK bool aws_session_prepare(struct aws_session *session, struct http_call *call,
                                    const char *action, struct stop *stop, struct error *err);

enum aws_cause {
    AWS_PASSING, /* throttling, or trouble on the way or at AWS */
    AWS_EXPIRED,
    AWS_BAD_KEYS,
    AWS_DENIED,
    AWS_MISSING,
    AWS_KMS,
    AWS_BATCH_TOO_LONG,
    AWS_REFUSED,
};

/* Reads an ended call's reply. False if the request failed as a whole. */
MUST_CHECK bool aws_session_read(const struct aws_session *session, struct http_call *call,
                                 struct aws_reply *reply, enum aws_cause *cause, struct error *err);

/* Fills the error, with a remedy, for a fault that has a code. */
enum aws_cause aws_session_explain(const struct aws_session *session, const struct aws_fault *fault,
                                   struct error *err);
