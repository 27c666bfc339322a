#include "output/http/aws_credentials.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "base/log.h"
#include "output/http/aws_process.h"
#include "output/http/aws_profile.h"

static const int64_t MINUTE_US = 60000000;
static const int64_t RENEW_AHEAD_US = 300000000;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* RFC 3339, less the fraction of a second. */
static bool parse_time(const char *text, int64_t *us)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && *rest)
        rest = strptime(rest, "%z", &parts);
    if (!rest || *rest)
        return false;
    long offset_seconds = parts.tm_gmtoff;
    *us = ((int64_t)timegm(&parts) - offset_seconds) * 1000000;
    return true;
}

static bool parse_printed(struct aws_credentials *out, struct buffer *printed, int64_t now_us,
                          struct error *err)
{
    json_t *root = json_loads(buffer_text(printed), 0, NULL);
    const char *key_id = json_string_value(json_object_get(root, "AccessKeyId"));
    const char *secret = json_string_value(json_object_get(root, "SecretAccessKey"));
    const char *token = json_string_value(json_object_get(root, "SessionToken"));
    const json_t *expiry = json_object_get(root, "Expiration");
    bool whole = json_integer_value(json_object_get(root, "Version")) == 1 && key_id && secret;
    bool dated =
        !expiry || json_is_null(expiry) ||
        (json_is_string(expiry) && parse_time(json_string_value(expiry), &out->expires_us));
    out->key_id = arena_strdup(&out->arena, key_id);
    out->secret = arena_strdup(&out->arena, secret);
    out->token = token && *token ? arena_strdup(&out->arena, token) : NULL;
    json_decref(root);
    if (!whole)
        return error_set(err, ERROR_SETUP,
                         "did not print JSON with Version 1, AccessKeyId and SecretAccessKey");
    if (!dated)
        return error_set(err, ERROR_SETUP,
                         "printed an Expiration that is not a time like 2030-01-31T09:30:00Z");
    if (out->expires_us <= now_us)
        return error_set(err, ERROR_RETRY, "printed keys that by this host's clock have expired");
    /* Keys that were given only a short life are not asked for again at each request. */
    out->renew_us = out->expires_us - MIN(RENEW_AHEAD_US, (out->expires_us - now_us) / 2);
    return true;
}

static bool from_process(struct aws_credentials *out, const char *command,
                         const struct output *output, int64_t now_us, struct stop *stop,
                         struct error *err)
{
    struct buffer printed = {0};
    out->origin = arena_printf(&out->arena, "the credential_process of %s", out->origin);
    bool ok = aws_process_run(command, output->timeout_ms, stop, &printed, err) &&
              parse_printed(out, &printed, now_us, err);
    buffer_free(&printed);
    if (ok)
        return true;
    error_context(err, "%s", out->origin);
    return error_hint(err,
                      "Run that command as this user to see why; what it prints is not logged.");
}

static bool refuse_profile(const char *name, bool named, const struct aws_profile *profile,
                           struct error *err)
{
    if (profile->unsupported) {
        error_set(err, ERROR_SETUP, "AWS profile \"%s\" has %s, which is not supported", name,
                  profile->unsupported);
        return error_hint(err,
                          "Use another profile, that has only: credential_process = aws configure "
                          "export-credentials --format process --profile %s",
                          name);
    }
    if (named && !profile->found)
        error_set(err, ERROR_SETUP, "there is no AWS profile \"%s\"", name);
    else
        error_set(err, ERROR_SETUP, "there are no AWS credentials in %sprofile \"%s\"",
                  named ? "" : "the environment or ", name);
    error_detail(err, "An instance's or a container's role is not looked for.");
    return error_hint(err, "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the profile "
                           "keys or a credential_process in ~/.aws/credentials or the file that "
                           "AWS_SHARED_CREDENTIALS_FILE names.");
}

static bool from_profile(struct aws_credentials *out, const struct output *output, int64_t now_us,
                         struct stop *stop, struct error *err)
{
    const char *named = output->profile ? output->profile : variable("AWS_PROFILE");
    const char *name = named ? named : "default";
    out->origin = arena_printf(&out->arena, "AWS profile \"%s\"", name);
    out->renew_us = now_us + MINUTE_US;
    struct arena scratch = {0};
    struct aws_profile profile;
    bool ok = aws_profile_load(&scratch, name, &profile, err);
    if (ok && (profile.unsupported || (!profile.key_id && !profile.process))) {
        ok = refuse_profile(name, named, &profile, err);
    } else if (ok && profile.key_id) {
        out->key_id = arena_strdup(&out->arena, profile.key_id);
        out->secret = arena_strdup(&out->arena, profile.secret);
        out->token = arena_strdup(&out->arena, profile.token);
    } else if (ok) {
        ok = from_process(out, profile.process, output, now_us, stop, err);
    }
    arena_free(&scratch);
    return ok;
}

/* Keys go into headers, where a line break would start another. */
static bool is_word(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at <= ' ' || *at > '~')
            return false;
    return *text != '\0';
}

static bool find(struct aws_credentials *out, const struct output *output, int64_t now_us,
                 struct stop *stop, struct error *err)
{
    if (!output->profile && (out->key_id = variable("AWS_ACCESS_KEY_ID"))) {
        out->secret = variable("AWS_SECRET_ACCESS_KEY");
        out->token = variable("AWS_SESSION_TOKEN");
        out->origin = "the environment";
    } else if (!from_profile(out, output, now_us, stop, err)) {
        return false;
    }
    if (!out->secret) {
        error_set(err, ERROR_SETUP, "%s has an AWS access key id but no secret", out->origin);
        return error_hint(err, "Set the secret access key there too.");
    }
    if (!is_word(out->key_id) || !is_word(out->secret) || (out->token && !is_word(out->token))) {
        error_set(err, ERROR_SETUP, "an AWS key or token from %s is malformed", out->origin);
        return error_hint(err, "Remove any space, line break or comment from it.");
    }
    return true;
}

bool aws_credentials_renew(struct aws_credentials *credentials, const struct output *output,
                           int64_t now_us, struct stop *stop, struct error *err)
{
    if (now_us < credentials->renew_us)
        return true;
    struct aws_credentials fresh = {.expires_us = INT64_MAX, .renew_us = INT64_MAX};
    if (find(&fresh, output, now_us, stop, err)) {
        aws_credentials_free(credentials);
        *credentials = fresh;
        return true;
    }
    aws_credentials_free(&fresh);
    if (!credentials->renew_us || now_us >= credentials->expires_us || stop_is_raised(stop))
        return false;
    log_failure(LOG_LEVEL_WARN, "keeping the AWS keys in use", err);
    credentials->renew_us = MIN(now_us + MINUTE_US, credentials->expires_us);
    return true;
}

void aws_credentials_free(struct aws_credentials *credentials)
{
    arena_free(&credentials->arena);
    *credentials = (struct aws_credentials){0};
}
