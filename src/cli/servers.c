#include "cli/servers.h"

#include <stdlib.h>

#include "base/mem.h"
#include "cli/journal_check.h"
#include "config/password.h"
#include "journal/journal.h"
#include "local/local.h"
#include "mysql/source.h"
#include "output/exam.h"
#include "postgres/source/release.h"
#include "postgres/source/source.h"
#include "shape/naming.h"
#include "shape/source.h"
#include "upkeep/namesake.h"
#include "warehouse/warehouse.h"

enum {
    SCHEME_MYSQL,
    SCHEME_POSTGRESQL,
    SCHEME_POSTGRES,
};

const struct url_scheme servers_schemes[] = {
    [SCHEME_MYSQL] = {"mysql", .default_port = 3306},
    [SCHEME_POSTGRESQL] = {"postgresql", .for_libpq = true},
    [SCHEME_POSTGRES] = {"postgres", .for_libpq = true},
    {0},
};

static const struct {
    struct source *(*make)(const struct source_options *options);
    bool (*is_system_db)(const char *db);
} SOURCES[] = {
    [SCHEME_MYSQL] = {mysql_source_new, mysql_is_system_db},
    [SCHEME_POSTGRESQL] = {pgs_source_new, NULL},
    [SCHEME_POSTGRES] = {pgs_source_new, NULL},
};

static struct journal *make_journal(const struct settings *settings)
{
    const char **names = (const char **)mem_new(settings->outputs.count, sizeof *names);
    for (size_t i = 0; i < settings->outputs.count; i++)
        names[i] = settings->outputs.items[i].name;
    struct journal *journal = journal_new(&(struct journal_options){
        .dir = settings->journal_dir,
        .stream = settings->stream,
        .max_bytes = (uint64_t)settings->journal_bytes,
        .keep_ms = settings->journal_keep_ms,
        .outputs = names,
        .output_count = settings->outputs.count,
    });
    free((void *)names);
    return journal;
}

static struct names foreseen_schemas(struct arena *arena, const struct settings *settings)
{
    struct names schemas = {
        (const char **)arena_new(arena, settings->tables.count + 1, sizeof *schemas.items), 0};
    for (size_t i = 0; i < settings->tables.count; i++) {
        const char *schema = rule_target(&(struct rule){0}, settings->warehouse_schema,
                                         settings->stream, settings->tables.items[i], arena)
                                 .db;
        if (!filter_has_wildcard(schema))
            schemas.items[schemas.count++] =
                settings->warehouse_names == NAMES_LOWER ? names_fold(arena, schema) : schema;
    }
    return schemas;
}

void servers_open(struct servers *servers, const struct settings *settings)
{
    *servers = (struct servers){.settings = settings};
    servers->source_options = (struct source_options){
        .stream = settings->stream,
        .url = settings->source.text,
        .hosts = settings->source.hosts,
        .host_count = settings->source.host_count,
        .user = settings->source.user,
        .password = password_secret(settings->source.password, settings->source_password_file),
        .tls_mode = (enum tls_mode)settings->tls_mode,
        .tls_ca_file = settings->tls_ca_file,
        .tls_cert_file = settings->tls_cert_file,
        .tls_key_file = settings->tls_key_file,
        .timeout_ms = settings->source_timeout_ms,
        .failover_wait_ms = settings->source_failover_wait_ms,
        .max_pause_ms = settings->max_pause_ms,
        .lock = (enum lock_mode)settings->snapshot_lock,
        .hold_on_gap = settings->on_gap == GAP_HOLD,
        .keeps_no_rows = settings->journal_dir && !settings->warehouse.text,
        .filter = {settings->tables.items, settings->tables.count, settings->exclude_tables.items,
                   settings->exclude_tables.count, SOURCES[settings->source.scheme].is_system_db},
    };
    servers->sink_options = (struct sink_options){
        .stream = settings->stream,
        .schema_policy = (enum schema_policy)settings->on_schema_change,
        .rules = &settings->rules,
        .history_keep_ms = naming_history_keep_ms,
        .url = settings->warehouse.text,
        .password =
            password_secret(settings->warehouse_password, settings->warehouse_password_file),
        .batch_bytes = (uint64_t)settings->batch_bytes,
        .takeover_ms = settings->takeover_after_ms,
        .timeout_ms = settings->warehouse_timeout_ms,
        .grant_select = settings->grant_select,
        .schemas = foreseen_schemas(&servers->arena, settings),
    };
    servers->shape_options = (struct shape_options){
        .rules = settings->rules,
        .followed = settings->outputs.table_rules,
        .has_file = settings->has_file,
        .mask_key = settings->mask_key,
        .stream = settings->stream,
        .schema = settings->warehouse_schema,
        .lower = settings->warehouse_names == NAMES_LOWER,
        .booleans = settings->tinyint1 == TINYINT1_BOOLEAN,
        .committed_at = settings->committed_at,
    };
    servers->source = shaped_source_new(
        SOURCES[settings->source.scheme].make(&servers->source_options), &servers->shape_options);
    servers->sink_options.durable_position = servers->source->ops->log_stored != NULL;
    const struct source_slot_ops *slots = servers->source->ops->slot;
    if (slots && settings->source.shown)
        servers->sink_options.slot = (struct slot_terms){
            .name = slots->name(&servers->arena, settings->stream),
            .server = settings->source.shown,
            .max_pause_ms = settings->max_pause_ms,
            .max_pause_bytes = settings->max_pause_bytes,
        };
    servers->sink = settings->warehouse.text ? warehouse_new(&servers->sink_options)
                    : settings->journal_dir
                        ? local_new(&servers->sink_options, settings->journal_dir)
                        : NULL;
    servers->journal = settings->journal_dir ? make_journal(settings) : NULL;
}

void servers_close(struct servers *servers)
{
    map_free(&servers->present, NULL);
    if (servers->journal)
        servers->journal->ops->free(servers->journal);
    servers->source->ops->free(servers->source);
    if (servers->sink)
        servers->sink->ops->free(servers->sink);
    arena_free(&servers->arena);
}

static bool is_server_away(const struct report *report)
{
    for (const struct finding *finding = report->first; finding; finding = finding->next)
        if (finding->status == FINDING_FAIL && finding->transient)
            return true;
    return false;
}

/* The stream knows what was renamed. Without its word, a rule that is right could be refused. */
static void check_rules(const struct servers *servers, struct stop *stop, struct report *report)
{
    struct sink *sink = servers->sink;
    struct inspection seen = {0};
    struct error err;
    struct sink_conn *conn = sink ? sink->ops->connect(sink, stop, &err) : NULL;
    if (!sink || (conn && sink->ops->inspect(conn, &seen, &err)))
        shaped_source_check_rules(servers->source, &seen.checkpoint, stop, report);
    else
        report_add(report, "rules", FINDING_WARN,
                   arena_printf(&report->arena, "The rules could not be checked: %s.", err.message),
                   "Check again once the stream's state can be read.");
    if (conn)
        sink->ops->close(conn);
    checkpoint_free(&seen.checkpoint);
}

void servers_check(struct servers *servers, struct stop *stop, struct report *report)
{
    servers->source->ops->check(servers->source, stop, report);
    if (servers->settings->journal_dir)
        journal_check(servers->settings, report);
    if (servers->sink)
        servers->sink->ops->check(servers->sink, stop, report);
    if (servers->sink && !report_stops_run(report))
        namesake_check(servers->source, servers->sink, servers->settings->stream, stop, report);
    if (servers->shape_options.rules.count && !is_server_away(report))
        check_rules(servers, stop, report);
    if (servers->settings->tables.count && !is_server_away(report))
        outputs_examine(&servers->settings->outputs, servers->settings->journal_dir,
                        servers->source, &servers->shape_options, stop, &servers->present, report);
}

const char *servers_describe(struct arena *arena, const char *position)
{
    struct pgs_position parsed;
    struct error err;
    char *text = pgs_position_parse(position, &parsed, &err) ? pgs_describe(position)
                                                             : mysql_source_describe(position);
    const char *kept = arena_strdup(arena, text);
    free(text);
    return kept;
}

const struct source_slot_ops *servers_slot_ops(void)
{
    return &pgs_slot_ops;
}

const char *servers_library(void)
{
    return mysql_source_library();
}

bool servers_await_logins(void)
{
    return mysql_source_await_logins();
}
