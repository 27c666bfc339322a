#include "config/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/assign.h"
#include "config/file.h"
#include "config/mask_key.h"
#include "config/password.h"
#include "config/values.h"

static const struct setting_value *value_of(const struct settings *settings, const char *name)
{
    return &settings->values[setting_find(name) - setting_table];
}

/* Puts where the setting was made before the message. Returns false. */
static bool blame(const struct settings *settings, const char *name, struct error *err)
{
    const char *origin = value_of(settings, name)->origin;
    return error_context(err, "%s%s%s", origin ? origin : "", origin ? ": " : "", name);
}

static bool assign(struct settings *settings, const struct settings_request *request,
                   struct override given, struct error *err)
{
    struct assignment assignment = {
        .setting = setting_find(given.name),
        .texts = &given.text,
        .text_count = *given.text || given.origin ? 1 : 0, /* an empty default is an empty list */
        .origin = given.origin,
        .schemes = request->schemes,
    };
    return settings_assign(settings, &assignment, err);
}

static bool assign_all(struct settings *settings, const struct settings_request *request,
                       struct error *err)
{
    for (const struct setting *next = setting_table; next < setting_table + setting_count; next++)
        if (next->fallback &&
            !assign(settings, request, (struct override){next->name, next->fallback, NULL}, err))
            return false;
    const char *tmpdir = getenv("TMPDIR");
    if (tmpdir && *tmpdir &&
        !assign(settings, request, (struct override){"spill_dir", tmpdir, "TMPDIR"}, err))
        return false;
    if (request->file && !settings_read_file(settings, request, err))
        return false;
    for (size_t i = 0; i < request->override_count; i++)
        if (!assign(settings, request, request->overrides[i], err))
            return false;

    /* As in the mysql client: whoever names a CA expects it to be used. */
    const char *ca_origin = value_of(settings, "source.tls.ca_file")->origin;
    if (ca_origin && !value_of(settings, "source.tls.mode")->origin)
        return assign(settings, request,
                      (struct override){"source.tls.mode", "verify_ca", ca_origin}, err);
    return true;
}

static bool check_required(const struct settings *settings, const struct settings_request *request,
                           struct error *err)
{
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting *setting = &setting_table[i];
        if (!(setting->required_by & request->required) || settings->values[i].shown)
            continue;
        bool journal_would_do = setting->required_by == PART_WAREHOUSE;
        if (journal_would_do && settings->journal_dir)
            continue;
        error_set(err, ERROR_USAGE, "%s is not set", setting->name);
        if (request->file)
            error_context(err, "%s", request->file);
        return error_hint(err, "Set it in %s, or give %s or %s.%s",
                          request->file ? "that file" : "a settings file (-c FILE)", setting->flag,
                          setting->variable,
                          journal_would_do ? " A stream with no warehouse needs journal.dir." : "");
    }
    return true;
}

static bool check_outputs(const struct settings *settings, struct error *err)
{
    if (settings->outputs.count && !settings->journal_dir) {
        error_set(err, ERROR_USAGE, "they read the journal, and journal.dir is not set");
        error_hint(err, "Add journal = { dir = \"/var/lib/tailrace/%s\"; };", settings->stream);
        return blame(settings, "outputs", err);
    }
    return true;
}

static bool is_overridden(const struct settings_request *request, const char *name)
{
    for (size_t i = 0; i < request->override_count; i++)
        if (strcmp(request->overrides[i].name, name) == 0)
            return true;
    return false;
}

struct credential {
    const char *url_setting;
    const char *file_setting;
    const char **file; /* set to NULL if it is passed over */
    bool in_url;
};

static bool read_password(struct settings *settings, const struct settings_request *request,
                          struct credential credential, const char **out, struct error *err)
{
    if (credential.in_url && is_overridden(request, credential.url_setting))
        *credential.file = NULL;
    if (!*credential.file)
        return true;
    if (credential.in_url) {
        error_set(err, ERROR_USAGE, "%s holds a password too", credential.url_setting);
        error_hint(err, "Keep only one of them.");
        return blame(settings, credential.file_setting, err);
    }
    *out = password_read(&settings->arena, *credential.file, err);
    return *out || blame(settings, credential.file_setting, err);
}

static bool check_readable(const struct settings *settings, const char *name, const char *path,
                           struct error *err)
{
    if (!path || access(path, R_OK) == 0)
        return true;
    error_set(err, ERROR_USAGE, "cannot read \"%s\": %s", path, strerror(errno));
    return blame(settings, name, err);
}

static bool prepare_source(struct settings *settings, const struct settings_request *request,
                           struct error *err)
{
    if (!settings->tls_cert_file != !settings->tls_key_file) {
        bool has_cert = settings->tls_cert_file != NULL;
        error_set(err, ERROR_USAGE, "it needs source.tls.%s too",
                  has_cert ? "key_file" : "cert_file");
        return blame(settings, has_cert ? "source.tls.cert_file" : "source.tls.key_file", err);
    }
    struct credential credential = {"source.url", "source.password_file",
                                    &settings->source_password_file, settings->source.has_password};
    return read_password(settings, request, credential, &settings->source.password, err) &&
           check_readable(settings, "source.tls.ca_file", settings->tls_ca_file, err) &&
           check_readable(settings, "source.tls.cert_file", settings->tls_cert_file, err) &&
           check_readable(settings, "source.tls.key_file", settings->tls_key_file, err);
}

static bool prepare_warehouse(struct settings *settings, const struct settings_request *request,
                              struct error *err)
{
    struct credential credential = {"warehouse.url", "warehouse.password_file",
                                    &settings->warehouse_password_file,
                                    settings->warehouse.has_password};
    return read_password(settings, request, credential, &settings->warehouse_password, err);
}

/* Now, and not months later, when the first large transaction arrives. */
static bool check_spill_dir(struct settings *settings, struct error *err)
{
    if (access(arena_printf(&settings->arena, "%s/.", settings->spill_dir), W_OK | X_OK) == 0)
        return true;
    error_set(err, ERROR_USAGE, "cannot write in \"%s\": %s", settings->spill_dir, strerror(errno));
    error_hint(err, "Set spill_dir to a directory with room for the largest transaction.");
    return blame(settings, "spill_dir", err);
}

static const struct rule *first_that_hashes(const struct rules *rules)
{
    for (const struct rule *rule = rules->items; rule && rule < rules->items + rules->count; rule++)
        for (size_t i = 0; i < rule->mask_count; i++)
            for (size_t j = 0; j < rule->masks[i].step_count; j++)
                if (rule->masks[i].steps[j] == STEP_HASH)
                    return rule;
    return NULL;
}

static bool read_mask_key(struct settings *settings, struct error *err)
{
    const struct rule *rule = first_that_hashes(&settings->rules);
    for (size_t i = 0; !rule && i < settings->outputs.count; i++)
        rule = first_that_hashes(&settings->outputs.items[i].rules);
    if (!rule)
        return true;
    if (!settings->mask_key_file) {
        error_set(err, ERROR_USAGE, "%s: the mask \"hash\" needs mask_key_file", rule->origin);
        return error_hint(err, "Make a key with: openssl rand -hex 32 > mask.key, and set "
                               "mask_key_file = \"mask.key\";");
    }
    return mask_key_read(&settings->arena, settings->mask_key_file, &settings->mask_key, err) ||
           blame(settings, "mask_key_file", err);
}

static bool read_notify_url(struct settings *settings, struct error *err)
{
    struct arena *arena = &settings->arena;
    if (!settings->notify_url_file)
        return true;
    if (settings->notify_url) {
        error_set(err, ERROR_USAGE, "notify.url is set too");
        error_hint(err, "Keep only one of them.");
        return blame(settings, "notify.url_file", err);
    }
    const char *text = values_url_file(arena, settings->notify_url_file, err);
    json_t *shown = text ? values_webhook(arena, text, &settings->notify_url, err) : NULL;
    if (!shown)
        return blame(settings, "notify.url_file", err);
    json_decref(shown);
    return true;
}

bool settings_load(const struct settings_request *request, struct settings *out, struct error *err)
{
    *out = (struct settings){.value_count = setting_count, .has_file = request->file != NULL};
    out->values = arena_new(&out->arena, setting_count, sizeof *out->values);
    for (size_t i = 0; i < setting_count; i++)
        out->values[i].name = setting_table[i].name;

    unsigned used = request->required | request->optional;
    return assign_all(out, request, err) && check_required(out, request, err) &&
           check_outputs(out, err) &&
           (!(used & PART_SOURCE) || prepare_source(out, request, err)) &&
           (!(used & PART_WAREHOUSE) || !out->warehouse.text ||
            prepare_warehouse(out, request, err)) &&
           (!(used & PART_MASK_KEY) || read_mask_key(out, err)) &&
           (!(used & PART_NOTIFY) || read_notify_url(out, err)) &&
           (!(used & PART_SPILL) || check_spill_dir(out, err));
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < settings->value_count; i++)
        json_decref(settings->values[i].shown);
    arena_free(&settings->arena);
    *settings = (struct settings){0};
}
