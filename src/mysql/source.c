#include "mysql/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/mem.h"
#include "mysql/check.h"
#include "mysql/copy.h"
#include "mysql/ddl/widening.h"
#include "mysql/dump.h"
#include "mysql/flush_gate.h"
#include "mysql/log/log.h"
#include "mysql/retention.h"
#include "mysql/verify.h"

static void source_free(struct source *base)
{
    struct mysql_source *source = (struct mysql_source *)base;
    if (!source)
        return;
    flush_gate_free(source->gate);
    pthread_mutex_destroy(&source->mutex);
    free(source);
}

static bool covers(const char *a_text, const char *b_text)
{
    struct position a = {0};
    struct position b = {0};
    struct error damaged;
    bool covered = position_parse(a_text, &a, &damaged) && position_parse(b_text, &b, &damaged) &&
                   position_covers(&a, &b);
    position_free(&a);
    position_free(&b);
    return covered;
}

char *mysql_source_describe(const char *text)
{
    struct position position = {0};
    struct error damaged;
    struct buffer out = {0};
    if (!position_parse(text, &position, &damaged))
        buffer_add_text(&out, text);
    else if (position.has_gtids)
        gtid_set_format(&position.gtids, &out);
    if (!out.size)
        buffer_printf(&out, "%s:%" PRIu64, position.file, position.offset);
    position_free(&position);
    return buffer_take_text(&out);
}

static const struct provenance *locate(const char *text, struct arena *arena)
{
    struct position position = {0};
    struct error damaged;
    bool parsed = position_parse(text, &position, &damaged);
    char *described = mysql_source_describe(text);
    const struct provenance *provenance =
        provenance_copy(arena, &(struct provenance){
                                   .system = position.gtids.domains.count ? "mariadb" : "mysql",
                                   .position = described,
                                   .transaction = "",
                                   .file = parsed ? position.file : "",
                                   .offset = position.offset,
                               });
    free(described);
    position_free(&position);
    return provenance;
}

static bool continues(struct source_conn *conn, const char *text, struct error *err)
{
    struct position position = {0};
    bool behind = false;
    bool ok = position_parse(text, &position, err) &&
              dump_continues(conn->client, conn->source->options, conn->host, conn->stop, &position,
                             &behind, err);
    position_free(&position);
    return ok;
}

static const struct source_ops ops = {
    .free = source_free,
    .check = check_source,
    .covers = covers,
    .widens = widening_keeps_values,
    .describe = mysql_source_describe,
    .locate = locate,
    .log_new = log_new,
    .log_run = log_run,
    .log_free = log_free,
    .connect = conn_open,
    .close = conn_close,
    .survey = conn_survey,
    .position = conn_position,
    .continues = continues,
    .retention = retention_ask,
    .copy_begin = copy_begin,
    .copy_split = copy_split,
    .copy_read = copy_read,
    .lock_right = "LOCK TABLES",
    .audit = &mysql_audit_ops,
};

struct source *mysql_source_new(const struct source_options *options)
{
    struct mysql_source *source = mem_new(1, sizeof *source);
    source->base.ops = &ops;
    source->options = options;
    pthread_mutex_init(&source->mutex, NULL);
    source->gate = flush_gate_new();
    return &source->base;
}

bool mysql_is_system_db(const char *db)
{
    static const char *const names[] = {"mysql", "sys", "information_schema", "performance_schema"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(db, names[i]) == 0)
            return true;
    return false;
}

const char *mysql_source_library(void)
{
    return client_library();
}

bool mysql_source_await_logins(void)
{
    return client_await_logins();
}
