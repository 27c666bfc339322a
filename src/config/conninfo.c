#include "config/conninfo.h"

#include <libpq-fe.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/mem.h"
#include "config/url.h"

#define FORM_HINT                                                                                \
    "Write postgresql://user@host:port/database, with any @ / or %% in a password as %%40 %%2F " \
    "or %%25. A warehouse also takes key=value pairs, with single quotes around a value that "   \
    "holds spaces."

/* Puts a URI's scheme in lower case, as libpq wants it, and returns what follows; else NULL. */
static const char *normalize_scheme(char *text)
{
    static const char *const prefixes[] = {"postgresql://", "postgres://"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t size = strlen(prefixes[i]);
        if (strncasecmp(text, prefixes[i], size) != 0)
            continue;
        for (size_t at = 0; at < size; at++)
            text[at] = prefixes[i][at];
        return text + size;
    }
    return NULL;
}

/* libpq ends a password at its first "@" or "/". It would take the rest for a host or a database,
 * and later name those in its messages. */
static bool has_stray_at(const char *uri)
{
    const char *rest = uri + strcspn(uri, "@/");
    if (*rest == '@')
        rest++;
    return rest[strcspn(rest, "@?")] == '@';
}

/* libpq quotes the text that it trips on. Only the words before that are safe. */
static bool refuse_as_libpq(const char *message, struct error *err)
{
    size_t size = strcspn(message, "\"\n");
    while (size > 0 && strchr(": ", message[size - 1]))
        size--;
    bool lacks_equals = strncmp(message + size, " \"=\"", 4) == 0;
    error_set(err, ERROR_USAGE, "libpq does not accept it: %.*s%s", (int)size, message,
              lacks_equals ? " \"=\"" : "");
    return error_hint(err, FORM_HINT);
}

static void add_option(struct buffer *out, const char *keyword, const char *value)
{
    const char *quote = !*value || strpbrk(value, " \t\r\n'\\") ? "'" : "";
    buffer_printf(out, "%s%s=%s", out->size ? " " : "", keyword, quote);
    for (; *value; value++)
        buffer_printf(out, "%s%c", *value == '\'' || *value == '\\' ? "\\" : "", *value);
    buffer_add_text(out, quote);
}

/* A string with a secret is shown as libpq understood it, so no spelling of one gets through. */
static bool read_options(struct arena *arena, const PQconninfoOption *options, struct conninfo *out,
                         struct error *err)
{
    struct buffer shown = {0};
    bool has_secret = false;
    bool ports_valid = true;
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (!option->val)
            continue;
        bool secret = *option->dispchar != '\0';
        has_secret = has_secret || secret;
        add_option(&shown, option->keyword, secret ? HIDDEN_SECRET : option->val);
        if (strcmp(option->keyword, "password") == 0)
            out->has_password = *option->val != '\0';
        if (strcmp(option->keyword, "port") == 0)
            ports_valid = !option->val[strspn(option->val, "0123456789, ")];
    }
    out->shown = has_secret ? arena_strdup(arena, buffer_text(&shown)) : out->text;
    buffer_free(&shown);
    if (ports_valid)
        return true;
    error_set(err, ERROR_USAGE, "a port in the URL is not a number");
    return error_hint(err, FORM_HINT);
}

bool conninfo_parse(struct arena *arena, const char *text, struct conninfo *out, struct error *err)
{
    char *normal = arena_strdup(arena, text);
    const char *uri = normalize_scheme(normal);
    *out = (struct conninfo){.text = normal};
    if (uri ? has_stray_at(uri) : !strchr(text, '=')) {
        error_set(err, ERROR_USAGE,
                  uri ? "the URL has an \"@\" out of place"
                      : "it is not a PostgreSQL URL or connection string");
        return error_hint(err, FORM_HINT);
    }

    char *message = NULL;
    PQconninfoOption *options = PQconninfoParse(normal, &message);
    if (!options) {
        refuse_as_libpq(mem_check(message), err);
        PQfreemem(message);
        return false;
    }
    bool ok = read_options(arena, options, out, err);
    PQconninfoFree(options);
    return ok;
}
