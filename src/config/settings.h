/* The settings in force: flags, then the environment, then the file, then defaults. */
#pragma once

#include <jansson.h>

#include "config/conninfo.h"
#include "config/patterns.h"
#include "config/url.h"
#include "model/output.h"

#define SETTINGS_DEFAULT_STREAM "default"

/* What a command may use. The files that a part names are read only if it is used. */
enum settings_part {
    PART_SOURCE = 1U << 0U,
    PART_WAREHOUSE = 1U << 1U, /* where it is required, a journal will do instead */
    PART_TABLES = 1U << 2U,
    PART_SPILL = 1U << 3U,
    PART_MASK_KEY = 1U << 4U,
    PART_NOTIFY = 1U << 5U,
    PART_JOURNAL = 1U << 6U,
    PART_OUTPUTS = 1U << 7U, /* without it, only their names are reliable */
    /* What `run` needs. */
    PART_ALL = PART_OUTPUTS | PART_SOURCE | PART_WAREHOUSE | PART_TABLES | PART_SPILL |
               PART_MASK_KEY | PART_NOTIFY,
};

enum gap_policy {
    GAP_RESNAPSHOT,
    GAP_HOLD,
};

enum warehouse_names {
    NAMES_KEEP,
    NAMES_LOWER,
};

enum tinyint1 {
    TINYINT1_SMALLINT,
    TINYINT1_BOOLEAN,
};

/* A value from outside the file. */
struct override {
    const char *name; /* of a setting */
    const char *text;
    const char *origin; /* the flag or variable */
};

struct settings_request {
    const char *file;                 /* or NULL */
    const struct override *overrides; /* at most one for each setting */
    size_t override_count;
    const struct url_scheme *schemes; /* for the source's URL */
    unsigned required;                /* parts */
    unsigned optional;                /* parts that are used if they are set */
};

/* One setting, for reports. */
struct setting_value {
    const char *name;
    const char *origin; /* "FILE:LINE", a flag or a variable; NULL for a default */
    json_t *shown;      /* with secrets hidden; NULL if it is not set */
};

/* Strings that are not set are NULL. */
struct settings {
    struct arena arena;
    struct setting_value *values; /* in the order of the settings table */
    size_t value_count;
    bool has_file;

    const char *stream;
    struct url source; /* its password may come from the file below */
    const char *source_password_file;
    int64_t source_timeout_ms;
    int64_t source_failover_wait_ms;
    int64_t max_pause_ms;
    int64_t max_pause_bytes;
    int64_t tls_mode; /* enum tls_mode */
    const char *tls_ca_file;
    const char *tls_cert_file;
    const char *tls_key_file;
    struct conninfo warehouse;
    const char *warehouse_password_file;
    const char *warehouse_password;
    int64_t warehouse_timeout_ms;
    const char *warehouse_schema; /* may hold {stream} and {db}; see rule_target */
    int64_t warehouse_names;      /* enum warehouse_names */
    struct names grant_select;
    int64_t tinyint1; /* enum tinyint1 */
    bool committed_at;
    struct patterns tables;
    struct patterns exclude_tables;
    struct rules rules;
    const char *mask_key_file;
    struct span mask_key;     /* empty unless a rule hashes and PART_MASK_KEY is used */
    int64_t on_gap;           /* enum gap_policy */
    int64_t on_schema_change; /* enum schema_policy */
    int64_t takeover_after_ms;
    int64_t batch_interval_ms;
    int64_t batch_bytes;
    int64_t snapshot_lock; /* enum lock_mode */
    int64_t snapshot_workers;
    int64_t snapshot_max_rate; /* 0 for none */
    const char *spill_dir;
    const char *journal_dir;
    int64_t journal_bytes;
    int64_t journal_keep_ms;
    struct outputs outputs;
    struct endpoint monitor_listen; /* its host is NULL if it is not set */
    const char *notify_url;         /* a secret; from the file below if PART_NOTIFY is used */
    const char *notify_url_file;
    int64_t notify_after_ms;
    int64_t log_level;  /* enum log_level */
    int64_t log_format; /* 0 for text, 1 for JSON */
};

/* Fails with ERROR_USAGE, naming the file and line or the flag. Free `out` either way. */
MUST_CHECK bool settings_load(const struct settings_request *request, struct settings *out,
                              struct error *err);
void settings_free(struct settings *settings);
