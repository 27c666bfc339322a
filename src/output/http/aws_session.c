#include "output/http/aws_session.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"

static const struct {
    const char *partition;
    const char *domain;
} domains[] = {
    {"aws", "amazonaws.com"},
    {"aws-us-gov", "amazonaws.com"},
    {"aws-cn", "amazonaws.com.cn"},
    {"aws-eusc", "amazonaws.eu"},
};

/* The first that a code holds, in any case: each service has its own spellings, as in
 * KmsThrottled and KMSThrottling. */
static const struct {
    const char *part;
    enum aws_cause cause;
} causes[] = {
    {"Throttl", AWS_PASSING},          {"LimitExceeded", AWS_PASSING},
    {"TooManyRequests", AWS_PASSING},  {"RequestTimeout", AWS_PASSING},
    {"ExpiredToken", AWS_EXPIRED},     {"Kms", AWS_KMS},
    {"ClientTokenId", AWS_BAD_KEYS},   {"UnrecognizedClient", AWS_BAD_KEYS},
    {"Signature", AWS_BAD_KEYS},       {"RequestExpired", AWS_BAD_KEYS},
    {"AccessDenied", AWS_DENIED},      {"Authoriz", AWS_DENIED},
    {"NotFound", AWS_MISSING},         {"QueueDoesNotExist", AWS_MISSING},
    {"NonExistentQueue", AWS_MISSING}, {"BatchRequestTooLong", AWS_BATCH_TOO_LONG},
};

static char *endpoint_of(const struct output *output, const struct aws_service *service)
{
    char *variable = mem_printf("AWS_ENDPOINT_URL_%s", service->title);
    const char *given[] = {output->endpoint, getenv(variable), getenv("AWS_ENDPOINT_URL")};
    free(variable);
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        size_t size = given[i] ? strlen(given[i]) : 0;
        if (size)
            return mem_printf("%.*s", (int)size - (given[i][size - 1] == '/'), given[i]);
    }
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (strcmp(output->arn.partition, domains[i].partition) == 0)
            return mem_printf("https://%s.%s.%s", service->name, output->arn.region,
                              domains[i].domain);
    return NULL;
}

bool aws_session_open(struct aws_session *session, const struct output *output, struct error *err)
{
    const struct aws_service *service = output->kind == OUTPUT_SNS ? &aws_sns : &aws_sqs;
    *session = (struct aws_session){output, service, .endpoint = endpoint_of(output, service)};
    if (!session->endpoint) {
        error_set(err, ERROR_USAGE, "the address of AWS partition \"%s\" is not known",
                  output->arn.partition);
        return error_hint(err, "Check the output's ARN, or set its endpoint.");
    }
    session->client = http_client_new();
    return true;
}

void aws_session_close(struct aws_session *session)
{
    http_client_free(session->client);
    aws_credentials_free(&session->credentials);
    free(session->endpoint);
}

bool aws_session_prepare(struct aws_session *session, struct http_call *call, const char *action,
                         struct stop *stop, struct error *err)
{
    const struct aws_service *service = session->service;
    struct aws_credentials *credentials = &session->credentials;
    if (!aws_credentials_renew(credentials, session->output, clock_wall_us(), stop, err))
        return false;
    char *url = mem_printf("%s/", session->endpoint);
    char *scope = mem_printf("aws:amz:%s:%s", session->output->arn.region, service->name);
    call->body.size = 0;
    http_call_prepare(call, url, session->output->timeout_ms);
    curl_easy_setopt(call->curl, CURLOPT_AWS_SIGV4, scope);
    curl_easy_setopt(call->curl, CURLOPT_USERNAME, credentials->key_id);
    curl_easy_setopt(call->curl, CURLOPT_PASSWORD, credentials->secret);
    free(scope);
    free(url);
    http_call_header(call, "Content-Type: %s", service->content_type);
    if (service->target_prefix)
        http_call_header(call, "X-Amz-Target: %s.%s", service->target_prefix, action);
    if (credentials->token)
        http_call_header(call, "X-Amz-Security-Token: %s", credentials->token);
    return true;
}

static void advise(const struct aws_session *session, enum aws_cause cause, struct error *err)
{
    const struct aws_service *service = session->service;
    const struct arn *arn = &session->output->arn;
    const char *origin = session->credentials.origin;
    switch (cause) {
    case AWS_PASSING:
        error_hint(err, "If it lasts, lower the output's concurrency or raise the %s's quota.",
                   service->noun);
        break;
    case AWS_EXPIRED:
        error_hint(err, "Renew the keys from %s. A credential_process is asked again by itself.",
                   origin);
        break;
    case AWS_BAD_KEYS:
        error_hint(err, "Check the keys from %s, and this host's clock.", origin);
        break;
    case AWS_DENIED:
        error_hint(err, "Allow %s:%s on %s %s to the keys from %s.", service->name,
                   service->send_right, service->noun, arn->resource, origin);
        break;
    case AWS_MISSING:
        error_hint(err, "Create %s %s in account %s and region %s, or correct the output's url.",
                   service->noun, arn->resource, arn->account, arn->region);
        break;
    case AWS_KMS:
        error_hint(err,
                   "Check that the %s's KMS key is enabled, and allow kms:GenerateDataKey and "
                   "kms:Decrypt on it to the keys from %s.",
                   service->noun, origin);
        break;
    case AWS_BATCH_TOO_LONG:
    case AWS_REFUSED:
        error_hint(err,
                   "Check the output's url, and that its max_event_size is no more than the %s's "
                   "MaximumMessageSize.",
                   service->noun);
        break;
    }
}

enum aws_cause aws_session_explain(const struct aws_session *session, const struct aws_fault *fault,
                                   struct error *err)
{
    size_t i = 0;
    while (i < COUNT_OF(causes) && !strcasestr(fault->code, causes[i].part))
        i++;
    enum aws_cause otherwise = fault->ours ? AWS_REFUSED : AWS_PASSING;
    enum aws_cause cause = i < COUNT_OF(causes) ? causes[i].cause : otherwise;
    error_set(err, cause == AWS_PASSING ? ERROR_RETRY : ERROR_SETUP, "%s answered %s",
              session->service->title, fault->code);
    advise(session, cause, err);
    return cause;
}

bool aws_session_read(const struct aws_session *session, struct http_call *call,
                      struct aws_reply *reply, enum aws_cause *cause, struct error *err)
{
    *reply = (struct aws_reply){0};
    session->service->read(buffer_text(&call->reply), reply);
    if (http_call_ok(call, err))
        return true;
    if (!*reply->fault.code) /* SQS's front door may answer in XML, as SNS does */
        aws_sns.read(buffer_text(&call->reply), reply);
    reply->fault.ours = err->kind != ERROR_RETRY;
    if (*reply->fault.code) {
        *cause = aws_session_explain(session, &reply->fault, err);
        return false;
    }
    *cause = reply->fault.ours ? AWS_REFUSED : AWS_PASSING;
    error_context(err, "%s", session->service->title);
    return error_hint(err,
                      "Check the output's region or endpoint, and that this host can reach it.");
}
