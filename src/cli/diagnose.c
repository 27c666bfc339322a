#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/servers.h"
#include "monitor/diagnosis.h"

enum {
    MAX_TABLES_SHOWN = 10,
};

static void print_names(const char *label, const char *const *names, size_t count, size_t most)
{
    for (size_t i = 0; i < count && i < most; i++)
        output_line("%-8s%s", i ? "" : label, names[i]);
    if (count > most)
        output_line("        and %zu more", count - most);
}

static void print_text(const struct diagnosis *diagnosis, bool has_source)
{
    output_line("%s", diagnosis->summary);
    if (diagnosis->detail)
        output_line("%s", diagnosis->detail);
    if (diagnosis->check) {
        output_line("%s", "");
        output_line("where   the %s", diagnosis->where);
        output_line("fix     %s", diagnosis->fix);
        print_names("tables", diagnosis->tables, diagnosis->table_count, MAX_TABLES_SHOWN);
        print_names("views", diagnosis->views, diagnosis->view_count, SIZE_MAX);
    }
    if (!has_source) {
        output_line("%s", "");
        output_line("No source was given, so it was not checked.");
    }
}

/* A server that is away is asked only once, as each try may take its whole time-out. */
static void examine(const struct settings *settings, const struct servers *servers,
                    struct symptoms symptoms, struct diagnosis *out)
{
    struct source *source = settings->source.shown ? servers->source : NULL;
    struct sink *sink = servers->sink;
    struct examination exam = {0};
    struct status status = {0};
    struct error err;
    examination_run(&exam, source, NULL, NULL);
    symptoms.exam = &exam;
    symptoms.failure = &err;
    symptoms.conn = sink->ops->connect(sink, NULL, &err);
    if (symptoms.conn &&
        status_gather(servers->source, sink, symptoms.conn, settings->stream, &status, &err)) {
        symptoms.status = &status;
        status_adopt_limits(&status, &servers->sink_options.slot);
        sink->ops->check(sink, NULL, &exam.sink);
        if (source && report_ok(&exam.source))
            status_ask_source(&status, source, settings->source_timeout_ms, NULL);
    }
    diagnosis_make(&symptoms, out);
    if (symptoms.conn)
        sink->ops->close(symptoms.conn);
    status_free(&status);
    examination_free(&exam);
}

static enum exit_status diagnose(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct error err;
    int64_t max_lag_ms = DIAGNOSIS_MAX_LAG_MS + settings->batch_interval_ms;
    if (!arguments_duration(invocation->arguments, "--max-lag", &max_lag_ms, &err))
        return output_failure(&err);
    struct servers servers;
    struct diagnosis diagnosis;
    servers_open(&servers, settings);
    examine(settings, &servers, (struct symptoms){.sink = servers.sink, .max_lag_ms = max_lag_ms},
            &diagnosis);
    servers_close(&servers);
    if (invocation->json)
        output_json(diagnosis_json(&diagnosis));
    else
        print_text(&diagnosis, settings->source.shown != NULL);
    enum exit_status status = diagnosis.check ? STATUS_PROBLEM : STATUS_OK;
    diagnosis_free(&diagnosis);
    return status;
}

const struct command diagnose_command = {
    .name = "diagnose",
    .summary = "find the first thing that is wrong, and say how to fix it",
    .description = "Looks, in this order, for a source that fails its checks, a warehouse that is\n"
                   "away, a lost slot, a gap in the log, a parked clean-up, a slot past its safe\n"
                   "size, a failed table, a session that blocks the stream, no agent, a pause, a\n"
                   "full journal, a failing or slow output, and lag. It stops at the first, says\n"
                   "what to change and where, lists the warehouse's views that are affected, and\n"
                   "exits 3.\n",
    .examples = "  tailrace diagnose -c tailrace.conf\n"
                "  tailrace diagnose -c tailrace.conf --max-lag 10s --json\n",
    .options =
        (const struct option_spec[]){
            {"--max-lag", "DURATION", "more lag is a finding; 1m plus batch.interval if not given",
             NULL},
            {0},
        },
    .required = PART_WAREHOUSE,
    .optional = PART_SOURCE | PART_TABLES,
    .run = diagnose,
};
