#include "monitor/status.h"

#include "base/mem.h"
#include "cli/arguments.h"
#include "cli/optional_source.h"
#include "cli/output.h"
#include "cli/status_text.h"
#include "model/show.h"

enum {
    SOURCE_PATIENCE_MS = 2000,
};

struct showing {
    const struct invocation *invocation;
    struct servers servers;
    struct sink_conn *conn;
    int64_t max_lag_ms; /* or UNKNOWN */
    json_t *streams;
    bool breached;
};

static void ask_source(const struct invocation *invocation, struct status *status)
{
    struct optional_source optional;
    struct source *source = optional_source_open(&optional, invocation, &status->log.error);
    if (source) {
        status_adopt_limits(status, &optional.servers.sink_options.slot);
        status_ask_source(status, source, SOURCE_PATIENCE_MS, NULL);
    } else {
        status->log.state = LOG_UNANSWERED;
    }
    optional_source_close(&optional);
}

static void show(struct showing *showing, struct status *status)
{
    const char *breach =
        showing->max_lag_ms == UNKNOWN ? NULL : status_breach(status, showing->max_lag_ms);
    json_t *json = status_json(status);
    if (showing->max_lag_ms != UNKNOWN)
        json_object_set_new(json, "alert", show_string(breach));
    if (!showing->invocation->json) {
        if (json_array_size(showing->streams))
            output_line("%s", "");
        status_text_print(status, breach);
    }
    json_array_append_new(showing->streams, json);
    showing->breached = showing->breached || breach;
}

/* Other streams may have other sources than the one in the settings. */
static bool show_stream(struct showing *showing, const char *stream, struct error *err)
{
    const struct settings *settings = showing->invocation->settings;
    struct status status;
    bool ok = status_gather(showing->servers.source, showing->servers.sink, showing->conn, stream,
                            &status, err);
    if (ok && status.position)
        status.position =
            servers_describe(&status.arena, status.seen.inspection.checkpoint.position);
    if (ok && settings->source.shown && strcmp(stream, settings->stream) == 0)
        ask_source(showing->invocation, &status);
    if (ok)
        show(showing, &status);
    status_free(&status);
    return ok;
}

static bool show_one(struct showing *showing, struct error *err)
{
    if (!show_stream(showing, showing->invocation->settings->stream, err))
        return false;
    if (showing->invocation->json)
        output_json(json_incref(json_array_get(showing->streams, 0)));
    return true;
}

static bool show_all(struct showing *showing, struct error *err)
{
    struct arena arena = {0};
    const char **names = NULL;
    size_t count = 0;
    bool ok =
        showing->servers.sink->ops->report->streams(showing->conn, &arena, &names, &count, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = show_stream(showing, names[i], err);
    arena_free(&arena);
    if (ok && showing->invocation->json)
        output_json(json_pack("{s:O}", "streams", showing->streams));
    else if (ok && count == 0)
        output_line("No stream has run here.");
    if (count == 0 && showing->max_lag_ms != UNKNOWN)
        showing->breached = true;
    return ok;
}

static enum exit_status show_status(const struct invocation *invocation)
{
    struct error err;
    struct showing showing = {.invocation = invocation, .max_lag_ms = UNKNOWN};
    if (!arguments_duration(invocation->arguments, "--max-lag", &showing.max_lag_ms, &err))
        return output_failure(&err);
    servers_open(&showing.servers, invocation->settings);
    struct sink *sink = showing.servers.sink;
    showing.streams = mem_check(json_array());
    showing.conn = sink->ops->connect(sink, NULL, &err);
    bool all = arguments_get(invocation->arguments, "--all") != NULL;
    bool ok = showing.conn && (all ? show_all : show_one)(&showing, &err);
    if (showing.conn)
        sink->ops->close(showing.conn);
    servers_close(&showing.servers);
    json_decref(showing.streams);
    if (!ok)
        return output_failure(&err);
    return showing.breached ? STATUS_PROBLEM : STATUS_OK;
}

const struct command status_command = {
    .name = "status",
    .summary = "show the stream's lag, rate, tables, copies and outputs",
    .description = "Shows the stream's state, lag and rate, and each table's state or its copy's\n"
                   "progress. It needs only the warehouse, or the journal if there is none, so it\n"
                   "works while the agent or the source is down. Given the source too, it tells\n"
                   "how long its log is kept, or how much the stream's slot holds.\n"
                   "With --max-lag it exits 3 if the stream, a copying table or an output is\n"
                   "further behind, if the lag is not known, or if a table has failed.\n",
    .examples = "  tailrace status -c tailrace.conf\n"
                "  tailrace status --warehouse postgresql://loader@dw/analytics --all --json\n"
                "  tailrace status -c tailrace.conf --max-lag 5m\n",
    .options =
        (const struct option_spec[]){
            {"--all", NULL, "every stream in the warehouse", NULL},
            {"--max-lag", "DURATION", "exit 3 unless every table is this fresh", NULL},
            {0},
        },
    .required = PART_WAREHOUSE,
    .run = show_status,
};
