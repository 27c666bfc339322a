#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "cli/servers.h"
#include "cli/verify_report.h"
#include "config/units.h"

#define DEFAULT_TIMEOUT "1m"
#define MIN_PERCENT 0.0001

enum {
    REDRAW_MS = 100,
};

struct results {
    json_t *tables; /* NULL without --json */
    bool ok;
    bool repairable;
    struct progress_view view;
    int64_t drawn_ms;
};

static void show_progress(void *context, const struct verify_progress *at)
{
    struct results *results = context;
    if (clock_monotonic_ms() - results->drawn_ms < REDRAW_MS)
        return;
    results->drawn_ms = clock_monotonic_ms();
    progress_show(&results->view, &(struct progress){.tables_left = at->tables_left,
                                                     .tables_done = at->tables_done,
                                                     .rows_done = at->rows_done,
                                                     .rows_expected = at->rows_expected,
                                                     .elapsed_ms = at->elapsed_ms,
                                                     .current = &at->table});
}

static void take_verdict(void *context, const struct verdict *verdict)
{
    struct results *results = context;
    progress_show(&results->view, &(struct progress){0});
    results->ok = results->ok && verify_report_ok(verdict);
    results->repairable = results->repairable || verdict->difference_count;
    if (results->tables) {
        json_array_append_new(results->tables, verify_report_json(verdict));
        return;
    }
    verify_report_print(verdict);
    (void)fflush(stdout);
}

static bool parse_share(const char *text, double *share, struct error *err)
{
    char *end = NULL;
    double percent = strtod(text, &end);
    *share = percent / 100;
    if (strcmp(end, "%") == 0 && percent >= MIN_PERCENT && percent <= 100)
        return true;
    error_set(err, ERROR_USAGE, "--sample: \"%s\" is not a percentage from %g%% to 100%%", text,
              MIN_PERCENT);
    return error_hint(err, "For example: --sample 1%%");
}

static bool parse_options(const struct arguments *arguments, struct verify_options *options,
                          struct error *err)
{
    const char *sample = arguments_get(arguments, "--sample");
    const char *timeout = arguments_get(arguments, "--timeout");
    options->repair = arguments_get(arguments, "--repair") != NULL;
    options->whole_stream = arguments->operand_count == 0;
    if (!units_parse(QUANTITY_DURATION, timeout ? timeout : DEFAULT_TIMEOUT, &options->patience_ms,
                     err))
        return error_context(err, "--timeout");
    return parse_share(sample ? sample : "100%", &options->share, err);
}

static bool choose_tables(const struct invocation *invocation, struct selection *selection,
                          struct verify_options *options, struct error *err)
{
    const struct sink_ops *ops = options->sink->ops;
    if (!ops->audit) {
        error_set(err, ERROR_USAGE,
                  "verify compares the source with a warehouse, and this stream has none");
        return error_hint(err,
                          "To give consumers a table's rows anew, run \"tailrace resnapshot\".");
    }
    struct sink_conn *conn = ops->connect(options->sink, NULL, err);
    if (!conn)
        return false;
    bool ok =
        ops->inspect(conn, &selection->seen, err) && selection_choose(invocation, selection, err);
    ops->close(conn);
    if (ok && selection->seen.paused)
        log_warn("the stream is paused, so a table that the source has changed cannot be checked");
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    struct table_name *names = arena_new(&selection->arena, checkpoint->table_count, sizeof *names);
    for (size_t i = 0; ok && i < checkpoint->table_count; i++)
        if (selection->chosen[i])
            names[options->table_count++] = table_name_of(checkpoint->tables[i]);
    options->tables = names;
    return ok;
}

static enum exit_status conclude(const struct invocation *invocation, const struct results *results,
                                 bool repair)
{
    if (results->tables)
        output_json(json_pack("{s:s, s:b, s:O}", "stream", invocation->settings->stream, "ok",
                              results->ok, "tables", results->tables));
    else if (results->repairable && !repair)
        output_line("\"tailrace verify --repair\" mends the rows that differ.");
    return results->ok ? STATUS_OK : STATUS_PROBLEM;
}

static enum exit_status verify(const struct invocation *invocation)
{
    struct servers servers;
    servers_open(&servers, invocation->settings);
    struct results results = {
        .tables = invocation->json ? mem_check(json_array()) : NULL,
        .ok = true,
        .view = progress_view_for_stderr(),
    };
    results.view.activity = "verifying";
    struct verify_options options = {
        .source = servers.source,
        .sink = servers.sink,
        .on_verdict = take_verdict,
        .on_progress = show_progress,
        .context = &results,
    };
    struct selection selection = {0};
    struct error err;
    bool ran = parse_options(invocation->arguments, &options, &err) &&
               choose_tables(invocation, &selection, &options, &err) && verify_run(&options, &err);
    log_set_footer(NULL);
    enum exit_status status =
        ran ? conclude(invocation, &results, options.repair) : output_failure(&err);
    json_decref(results.tables);
    selection_free(&selection);
    servers_close(&servers);
    return status;
}

const struct command verify_command = {
    .name = "verify",
    .operands = "[TABLE...]",
    .summary = "compare every value with the source, and repair what differs",
    .description = "Compares the tables, or all of the stream's, with the source while it takes\n"
                   "writes, and names the keys and columns that differ. Exits 3 if a difference\n"
                   "is left, or if a table could not be checked.\n",
    .examples = "  tailrace verify -c tailrace.conf --sample 1%\n"
                "  tailrace verify -c tailrace.conf --repair shop.orders\n",
    .options =
        (const struct option_spec[]){
            {"--repair", NULL, "mend the rows that differ", NULL},
            {"--sample", "PERCENT", "compare a random share of the rows, such as 1%", NULL},
            {"--timeout", "DURATION",
             "how long to wait for a stalled agent; " DEFAULT_TIMEOUT " if not given", NULL},
            {0},
        },
    .required = PART_SOURCE | PART_WAREHOUSE | PART_TABLES,
    .optional = PART_MASK_KEY,
    .run = verify,
};
