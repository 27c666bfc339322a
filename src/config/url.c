#include "config/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "config/conninfo.h"
#include "config/text.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    MAX_HOSTS = 32,
};

static bool refuse(struct error *err, const char *problem, const char *hint)
{
    error_set(err, ERROR_USAGE, "%s", problem);
    return error_hint(err, "%s", hint);
}

/* NULL for a bad escape, or one that gives a NUL. */
static const char *percent_decode(struct arena *arena, const char *text, size_t size)
{
    char *decoded = arena_copy(arena, text, size);
    char *out = decoded;
    for (const char *in = decoded; *in; out++) {
        if (*in != '%') {
            *out = *in++;
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            return NULL;
        *out = (char)strtol((const char[]){in[1], in[2], '\0'}, NULL, 16);
        if (!*out)
            return NULL;
        in += 3;
    }
    *out = '\0';
    return decoded;
}

static bool parse_account(struct arena *arena, const char *account, struct url *out,
                          struct error *err)
{
    size_t user_size = strcspn(account, ":");
    const char *password = account[user_size] ? account + user_size + 1 : "";
    out->user = percent_decode(arena, account, user_size);
    out->password = percent_decode(arena, password, strlen(password));
    if (!out->user || !out->password)
        return refuse(err, "the URL's user or password has a bad percent escape",
                      "Write a percent sign as %25, or keep the password in a password_file.");
    if (!*out->password)
        out->password = NULL;
    out->has_password = out->password != NULL;
    return true;
}

static bool parse_port(const char *text, uint16_t *out, struct error *err)
{
    unsigned long port = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);
    if (port < 1 || port > UINT16_MAX)
        return refuse(err, "a port in the URL is not a number from 1 to 65535",
                      "Write host:port, with an IPv6 address in brackets: [::1]:3306.");
    *out = (uint16_t)port;
    return true;
}

static bool parse_endpoint(struct arena *arena, const char *text, struct endpoint *out,
                           struct error *err)
{
    bool bracketed = *text == '[';
    const char *host = bracketed ? text + 1 : text;
    size_t size = strspn(host, bracketed ? ALPHANUMERIC ".-_:%" : ALPHANUMERIC ".-_");
    const char *rest = host + size;
    bool closed = !bracketed || *rest++ == ']';
    out->host = percent_decode(arena, host, size);
    if (size == 0 || !out->host || !closed || (*rest && *rest != ':'))
        return refuse(err, "a host in the URL is missing or malformed",
                      "Write names or addresses with commas between them, and an IPv6 address in "
                      "brackets: db1:3306,[::1]:3306.");
    return !*rest || parse_port(rest + 1, &out->port, err);
}

bool url_parse_address(struct arena *arena, const char *text, struct endpoint *out,
                       struct error *err)
{
    *out = (struct endpoint){0};
    return (parse_endpoint(arena, text, out, err) && out->port) ||
           refuse(err, "it is not a host and a port from 1 to 65535",
                  "Write 127.0.0.1:9187 or [::1]:9187 for this machine alone, or 0.0.0.0:9187 for "
                  "every interface.");
}

static bool parse_hosts(struct arena *arena, const char *text, uint16_t default_port,
                        struct url *out, struct error *err)
{
    const char *end = text + strcspn(text, "/?#");
    if (strpbrk(end, "?#"))
        return refuse(err, "the URL takes no parameters",
                      "Use the settings source.tls and source.timeout.");
    if (*end && end[1])
        return refuse(err, "the URL takes no database",
                      "End it after the port, and choose databases in tables, such as \"shop.*\".");

    struct endpoint *hosts = arena_new(arena, MAX_HOSTS, sizeof *hosts);
    out->hosts = hosts;
    for (const char *next = text; next <= end; next++) {
        if (out->host_count == MAX_HOSTS)
            return error_set(err, ERROR_USAGE, "the URL has more than %d hosts", MAX_HOSTS);
        size_t size = strcspn(next, ",/");
        struct endpoint *endpoint = &hosts[out->host_count++];
        endpoint->port = default_port;
        if (!parse_endpoint(arena, text_trim(arena, next, size), endpoint, err))
            return false;
        next += size;
    }
    return true;
}

static const char *show(struct arena *arena, const char *scheme, const char *account,
                        const struct url *url)
{
    const char *text = arena_printf(arena, "%s://%.*s%s", scheme, (int)strcspn(account, ":"),
                                    account, url->password ? ":" HIDDEN_SECRET : "");
    for (size_t i = 0; i < url->host_count; i++) {
        const struct endpoint *endpoint = &url->hosts[i];
        bool ipv6 = strchr(endpoint->host, ':') != NULL;
        text = arena_printf(arena, "%s%s%s%s%s:%u", text, i ? "," : "@", ipv6 ? "[" : "",
                            endpoint->host, ipv6 ? "]" : "", endpoint->port);
    }
    return text;
}

/* What follows "scheme://", or NULL. */
static const char *skip_scheme(const char *text, const struct url_scheme *schemes, size_t *index)
{
    for (*index = 0; schemes[*index].name; ++*index) {
        size_t size = strlen(schemes[*index].name);
        if (strncasecmp(text, schemes[*index].name, size) == 0 &&
            strncmp(text + size, "://", 3) == 0)
            return text + size + 3;
    }
    return NULL;
}

static bool parse_for_libpq(struct arena *arena, const char *text, struct url *out,
                            struct error *err)
{
    struct conninfo conninfo;
    if (!conninfo_parse(arena, text, &conninfo, err))
        return false;
    out->text = conninfo.text;
    out->shown = conninfo.shown;
    out->has_password = conninfo.has_password;
    return true;
}

bool url_parse(struct arena *arena, const char *text, const struct url_scheme *schemes,
               struct url *out, struct error *err)
{
    *out = (struct url){0};
    const char *rest = skip_scheme(text, schemes, &out->scheme);
    if (!rest) {
        error_set(err, ERROR_USAGE, "the URL does not start with a supported scheme");
        return error_hint(err,
                          "Write mysql://user@host:port or postgresql://user@host:port/database.");
    }
    const struct url_scheme *scheme = &schemes[out->scheme];
    if (scheme->for_libpq)
        return parse_for_libpq(arena, text, out, err);

    /* The last "@", so that a password may hold one, or a slash, without an escape. */
    const char *at = strrchr(rest, '@');
    if (!at || at == rest || *rest == ':') {
        error_set(err, ERROR_USAGE, "the URL needs a user and a host");
        return error_hint(err, "Write %s://user@host:port.", scheme->name);
    }
    const char *account = arena_copy(arena, rest, (size_t)(at - rest));
    if (!parse_account(arena, account, out, err) ||
        !parse_hosts(arena, at + 1, scheme->default_port, out, err))
        return false;
    out->shown = show(arena, scheme->name, account, out);
    return true;
}
