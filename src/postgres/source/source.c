#include "postgres/source/source.h"

#include <stdlib.h>

#include "base/mem.h"
#include "postgres/connect.h"
#include "postgres/source/catalog/table.h"
#include "postgres/source/check/check.h"
#include "postgres/source/copy/copy.h"
#include "postgres/source/copy/verify.h"
#include "postgres/source/exported.h"
#include "postgres/source/log/continuity.h"
#include "postgres/source/log/log.h"
#include "postgres/source/release.h"

static void source_free(struct source *base)
{
    struct pgs_source *source = (struct pgs_source *)base;
    pgs_exported_free(source->exported);
    free(source);
}

static const struct source_ops ops = {
    .free = source_free,
    .check = pgs_check,
    .covers = pgs_covers,
    .is_blank = pgs_is_blank,
    .widens = pgs_widens,
    .describe = pgs_describe,
    .locate = pgs_locate,
    .log_new = pgs_log_new,
    .log_run = pgs_log_run,
    .log_stored = pgs_log_stored,
    .log_free = pgs_log_free,
    .connect = pgs_connect,
    .close = pgs_close,
    .survey = pgs_survey,
    .position = pgs_position_now,
    .continues = pgs_continues,
    .quiet = pgs_quiet,
    .retention = pgs_retention,
    .copy_begin = pgs_copy_begin,
    .copy_split = pgs_copy_split,
    .copy_read = pgs_copy_read,
    .lock_right = "UPDATE on the table",
    .audit = &pgs_audit_ops,
    .slot = &pgs_slot_ops,
};

/* The default leaves the choice to the URL and to libpq's variables. */
static const char *const SSL_MODES[] = {
    [TLS_PREFERRED] = NULL,
    [TLS_DISABLED] = "disable",
    [TLS_REQUIRED] = "require",
    [TLS_VERIFY_CA] = "verify-ca",
    [TLS_VERIFY_IDENTITY] = "verify-full",
};

struct source *pgs_source_new(const struct source_options *options)
{
    struct pgs_source *source = mem_new(1, sizeof *source);
    source->base.ops = &ops;
    source->options = options;
    source->pg = (struct pg_options){
        .url = options->url,
        .password = options->password,
        .timeout_ms = options->timeout_ms,
        .tls = {SSL_MODES[options->tls_mode], options->tls_ca_file, options->tls_cert_file,
                options->tls_key_file},
        .is_source = true,
        .seeks_primary = pg_has_several_hosts(options->url),
    };
    source->names = pgs_names_of(options->stream);
    source->exported = pgs_exported_new();
    return &source->base;
}
