#include "config/table.h"

#include "base/log.h"
#include "model/sink.h"

#define FIELD(member) .offset = offsetof(struct settings, member)
#define SECONDS INT64_C(1000)
#define MEGABYTES (INT64_C(1) << 20)

static const char *const tls_modes[] = {
    [TLS_PREFERRED] = "preferred",
    [TLS_DISABLED] = "disabled",
    [TLS_REQUIRED] = "required",
    [TLS_VERIFY_CA] = "verify_ca",
    [TLS_VERIFY_IDENTITY] = "verify_identity",
    NULL,
};

static const char *const schema_policies[] = {
    [SCHEMA_FOLLOW] = "follow",
    [SCHEMA_ADDITIVE] = "additive",
    [SCHEMA_HOLD] = "hold",
    NULL,
};

static const char *const gap_policies[] = {
    [GAP_RESNAPSHOT] = "resnapshot",
    [GAP_HOLD] = "hold",
    NULL,
};

static const char *const lock_modes[] = {
    [LOCK_AUTO] = "auto",
    [LOCK_TABLES] = "tables",
    [LOCK_GLOBAL] = "global",
    [LOCK_NONE] = "none",
    NULL,
};

static const char *const log_levels[] = {
    [LOG_LEVEL_DEBUG] = "debug",
    [LOG_LEVEL_INFO] = "info",
    [LOG_LEVEL_WARN] = "warning",
    [LOG_LEVEL_ERROR] = "error",
    NULL,
};

static const char *const log_formats[] = {"text", "json", NULL};
static const char *const schema_placeholders[] = {"{stream}", "{db}", NULL};

static const char *const name_styles[] = {
    [NAMES_KEEP] = "keep",
    [NAMES_LOWER] = "lower",
    NULL,
};

static const char *const tinyint1_types[] = {
    [TINYINT1_SMALLINT] = "smallint",
    [TINYINT1_BOOLEAN] = "boolean",
    NULL,
};

const struct setting setting_table[] = {
    {"stream", SETTING_NAME, FIELD(stream), .fallback = SETTINGS_DEFAULT_STREAM, .min = 1,
     .max = 64, .flag = "--stream", .variable = "TAILRACE_STREAM"},
    {"source.url", SETTING_URL, FIELD(source), .required_by = PART_SOURCE, .flag = "--source",
     .variable = "TAILRACE_SOURCE"},
    {"source.password_file", SETTING_PATH, FIELD(source_password_file)},
    {"source.timeout", SETTING_DURATION, FIELD(source_timeout_ms), .fallback = "30s",
     .min = 3 * SECONDS, .max = 3600 * SECONDS},
    {"source.failover_wait", SETTING_DURATION, FIELD(source_failover_wait_ms), .fallback = "30s",
     .max = 24 * 3600 * SECONDS},
    {"source.slot.max_pause", SETTING_DURATION, FIELD(max_pause_ms), .fallback = "72h",
     .min = SECONDS, .max = SECONDS * 86400 * 36500},
    {"source.slot.max_pause_wal", SETTING_SIZE, FIELD(max_pause_bytes), .fallback = "10GB",
     .min = MEGABYTES, .max = 1024 * MEGABYTES * MEGABYTES},
    {"source.tls.mode", SETTING_CHOICE, FIELD(tls_mode), .fallback = "preferred",
     .choices = tls_modes},
    {"source.tls.ca_file", SETTING_PATH, FIELD(tls_ca_file)},
    {"source.tls.cert_file", SETTING_PATH, FIELD(tls_cert_file)},
    {"source.tls.key_file", SETTING_PATH, FIELD(tls_key_file)},
    {"warehouse.url", SETTING_CONNINFO, FIELD(warehouse), .required_by = PART_WAREHOUSE,
     .flag = "--warehouse", .variable = "TAILRACE_WAREHOUSE"},
    {"warehouse.password_file", SETTING_PATH, FIELD(warehouse_password_file)},
    {"warehouse.timeout", SETTING_DURATION, FIELD(warehouse_timeout_ms), .fallback = "30s",
     .min = 3 * SECONDS, .max = 3600 * SECONDS},
    {"warehouse.schema", SETTING_TEMPLATE, FIELD(warehouse_schema), .fallback = "{db}",
     .choices = schema_placeholders},
    {"warehouse.names", SETTING_CHOICE, FIELD(warehouse_names), .fallback = "keep",
     .choices = name_styles},
    {"warehouse.grant_select", SETTING_NAMES, FIELD(grant_select), .fallback = "", .max = 63},
    {"warehouse.tinyint1", SETTING_CHOICE, FIELD(tinyint1), .fallback = "smallint",
     .choices = tinyint1_types},
    {"warehouse.committed_at", SETTING_SWITCH, FIELD(committed_at), .fallback = "false"},
    {"tables", SETTING_PATTERNS, FIELD(tables), .min = 1, .required_by = PART_TABLES,
     .flag = "--tables", .variable = "TAILRACE_TABLES"},
    {"exclude_tables", SETTING_PATTERNS, FIELD(exclude_tables), .fallback = ""},
    {"rules", SETTING_RULES, FIELD(rules), .fallback = ""},
    {"mask_key_file", SETTING_PATH, FIELD(mask_key_file)},
    {"on_gap", SETTING_CHOICE, FIELD(on_gap), .fallback = "resnapshot", .choices = gap_policies},
    {"on_schema_change", SETTING_CHOICE, FIELD(on_schema_change), .fallback = "follow",
     .choices = schema_policies},
    {"takeover_after", SETTING_DURATION, FIELD(takeover_after_ms), .fallback = "20s",
     .min = 2 * SECONDS, .max = 3600 * SECONDS},
    {"batch.interval", SETTING_DURATION, FIELD(batch_interval_ms), .fallback = "0s",
     .max = 3600 * SECONDS},
    {"batch.max_size", SETTING_SIZE, FIELD(batch_bytes), .fallback = "32MB", .min = MEGABYTES / 16,
     .max = 1024 * MEGABYTES},
    {"snapshot.lock", SETTING_CHOICE, FIELD(snapshot_lock), .fallback = "auto",
     .choices = lock_modes},
    {"snapshot.workers", SETTING_COUNT, FIELD(snapshot_workers), .fallback = "2", .min = 1,
     .max = 64},
    {"snapshot.max_rate", SETTING_RATE, FIELD(snapshot_max_rate), .min = MEGABYTES / 64,
     .max = 102400 * (int64_t)MEGABYTES},
    {"spill_dir", SETTING_PATH, FIELD(spill_dir), .fallback = "/var/tmp"},
    {"journal.dir", SETTING_PATH, FIELD(journal_dir), .required_by = PART_JOURNAL,
     .flag = "--journal", .variable = "TAILRACE_JOURNAL"},
    {"journal.max_size", SETTING_SIZE, FIELD(journal_bytes), .fallback = "10GB",
     .min = MEGABYTES / 16, .max = 1024 * MEGABYTES * MEGABYTES},
    {"journal.keep", SETTING_DURATION, FIELD(journal_keep_ms), .fallback = "7d",
     .max = SECONDS * 86400 * 36500},
    {"outputs", SETTING_OUTPUTS, FIELD(outputs), .fallback = ""},
    {"monitor.listen", SETTING_ADDRESS, FIELD(monitor_listen)},
    {"notify.url", SETTING_WEBHOOK, FIELD(notify_url)},
    {"notify.url_file", SETTING_PATH, FIELD(notify_url_file)},
    {"notify.after", SETTING_DURATION, FIELD(notify_after_ms), .fallback = "1m",
     .max = 24 * 3600 * SECONDS},
    {"log.level", SETTING_CHOICE, FIELD(log_level), .fallback = "info", .choices = log_levels},
    {"log.format", SETTING_CHOICE, FIELD(log_format), .fallback = "text", .choices = log_formats},
};

const size_t setting_count = COUNT_OF(setting_table);

const struct setting *setting_find(const char *name)
{
    for (size_t i = 0; i < setting_count; i++)
        if (strcmp(setting_table[i].name, name) == 0)
            return &setting_table[i];
    return NULL;
}
