#include "output/http/aws_profile.h"

#include <ctype.h>
#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 4 << 20,
};

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t size = strlen(text); size && isspace((unsigned char)text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

/* The config file has [default] and [profile NAME], and the credentials file [NAME]. */
static bool is_section(char *line, const char *name, bool config)
{
    line[strcspn(line, "]")] = '\0';
    char *title = trim(line + 1);
    if (!config || strcmp(title, "default") == 0)
        return strcmp(title, name) == 0;
    size_t word = strlen("profile");
    if (strncmp(title, "profile", word) != 0 || !isblank((unsigned char)title[word]))
        return false;
    title = trim(title + word);
    size_t size = strlen(title);
    if (size >= 2 && title[0] == '"' && title[size - 1] == '"') {
        title[size - 1] = '\0';
        title++;
    }
    return strcmp(title, name) == 0;
}

static void assign(struct arena *arena, const char *key, const char *value, struct aws_profile *out)
{
    if (strcasecmp(key, "aws_access_key_id") == 0)
        out->key_id = arena_strdup(arena, value);
    else if (strcasecmp(key, "aws_secret_access_key") == 0)
        out->secret = arena_strdup(arena, value);
    else if (strcasecmp(key, "aws_session_token") == 0)
        out->token = arena_strdup(arena, value);
    else if (strcasecmp(key, "credential_process") == 0)
        out->process = arena_strdup(arena, value);
    else if (strcasecmp(key, "role_arn") == 0 || strcasecmp(key, "sso_role_name") == 0)
        out->unsupported = arena_strdup(arena, key);
}

static void parse(struct arena *arena, char *text, const char *name, bool config,
                  struct aws_profile *out)
{
    bool inside = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        line = trim(line);
        char *equals = strchr(line, '=');
        if (*line == '[') {
            inside = is_section(line, name, config);
            out->found |= inside;
        } else if (inside && equals && *trim(equals + 1)) {
            *equals = '\0'; /* a comment's key starts with its mark, so it matches none */
            assign(arena, trim(line), trim(equals + 1), out);
        }
    }
}

/* NULL if there is no home to look in. */
static const char *path_of(struct arena *arena, bool config)
{
    const char *path = getenv(config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
    if (!path || !*path)
        path = config ? "~/.aws/config" : "~/.aws/credentials";
    if (strncmp(path, "~/", 2) != 0)
        return path;
    const char *home = getenv("HOME");
    struct passwd entry;
    struct passwd *user = NULL;
    char strings[4096];
    if (!home && getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user) == 0 && user)
        home = user->pw_dir;
    return home ? arena_printf(arena, "%s%s", home, path + 1) : NULL;
}

static bool load(struct arena *arena, const char *name, bool config, struct aws_profile *out,
                 struct error *err)
{
    const char *path = path_of(arena, config);
    FILE *file = path ? fopen(path, "re") : NULL;
    int failure = file || !path ? 0 : errno;
    if (file) {
        char *text = arena_alloc(arena, MAX_FILE_BYTES + 1);
        size_t size = fread(text, 1, MAX_FILE_BYTES, file);
        failure = ferror(file) ? errno : size == MAX_FILE_BYTES ? EFBIG : 0;
        fclose(file);
        text[size] = '\0';
        parse(arena, text, name, config, out);
    }
    if (!failure || failure == ENOENT || failure == ENOTDIR)
        return true;
    error_set(err, ERROR_SETUP, "cannot read \"%s\": %s", path, strerror(failure));
    return error_hint(err, "Let this user read it, or name another file, under 4 MB, in %s.",
                      config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
}

bool aws_profile_load(struct arena *arena, const char *name, struct aws_profile *out,
                      struct error *err)
{
    struct aws_profile config = {0};
    *out = (struct aws_profile){0};
    if (!load(arena, name, false, out, err) || !load(arena, name, true, &config, err))
        return false;
    const char *unsupported = out->unsupported ? out->unsupported : config.unsupported;
    bool found = out->found || config.found;
    if (!out->key_id && !out->process) /* keys and a token never come from two files */
        *out = config;
    out->unsupported = unsupported;
    out->found = found;
    return true;
}
