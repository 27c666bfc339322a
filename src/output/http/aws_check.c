#include "output/http/aws_check.h"

#include <inttypes.h>

#include "output/http/aws_session.h"
#include "output/http/finding.h"

static enum finding_status ask(struct aws_session *session, struct http_call *call,
                               struct stop *stop, struct error *err)
{
    const struct aws_service *service = session->service;
    const struct output *output = session->output;
    if (!aws_session_prepare(session, call, service->describe_action, stop, err))
        return FINDING_FAIL;
    service->write_describe(&call->body, output, session->endpoint);
    http_perform(session->client, call, stop);

    struct aws_reply reply;
    enum aws_cause cause = AWS_PASSING;
    if (!aws_session_read(session, call, &reply, &cause, err)) {
        if (cause != AWS_DENIED)
            return FINDING_FAIL;
        error_detail(err, "The keys may not look at the %s, which sending does not need.",
                     service->noun);
        error_hint(err, "Allow %s:%s for this check to work.", service->name,
                   service->describe_action);
        return FINDING_WARN;
    }
    uint64_t limit = reply.max_message_bytes;
    if (!limit) {
        error_set(err, ERROR_SETUP, "the reply does not describe a %s", service->noun);
        error_hint(err, "Check the output's endpoint, and any proxy on the way.");
        return FINDING_WARN;
    }
    if (output->max_event_bytes <= limit)
        return FINDING_PASS;
    error_set(err, ERROR_SETUP, "%s %s takes only %" PRIu64 " bytes a message", service->noun,
              output->arn.resource, limit);
    error_hint(err, "Raise its MaximumMessageSize, or set max_event_size = \"%" PRIu64 "B\".",
               limit);
    return FINDING_WARN;
}

void aws_check(const struct output *output, struct stop *stop, struct report *report)
{
    struct error err;
    struct aws_session session;
    if (!aws_session_open(&session, output, &err)) {
        finding_from_error(report, output, FINDING_FAIL, &err);
        return;
    }
    struct http_call call = {0};
    enum finding_status status = ask(&session, &call, stop, &err);
    if (status == FINDING_PASS)
        finding_pass(report, output,
                     arena_printf(&report->arena, "%s %s answers to the keys from %s",
                                  session.service->noun, output->arn.resource,
                                  session.credentials.origin));
    else
        finding_from_error(report, output, status, &err);
    http_call_free(&call);
    aws_session_close(&session);
}
