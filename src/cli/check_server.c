#include "base/mem.h"
#include "cli/delivery.h"
#include "cli/output.h"
#include "cli/servers.h"
#include "model/show.h"

static const char *const status_names[] = {
    [FINDING_PASS] = "pass",
    [FINDING_WARN] = "warn",
    [FINDING_FAIL] = "fail",
};

static void print_json(const struct report *report)
{
    json_t *checks = mem_check(json_array());
    for (const struct finding *finding = report->first; finding; finding = finding->next)
        json_array_append_new(checks, json_pack("{s:s, s:s, s:o, s:o}", "name", finding->name,
                                                "status", status_names[finding->status], "detail",
                                                show_string(finding->detail), "fix",
                                                show_string(finding->fix)));
    output_json(json_pack("{s:b, s:o}", "ok", report_ok(report), "checks", checks));
}

static void print_text(const struct report *report)
{
    int width = 0;
    size_t counts[COUNT_OF(status_names)] = {0};
    for (const struct finding *finding = report->first; finding; finding = finding->next) {
        counts[finding->status]++;
        if ((int)strlen(finding->name) > width)
            width = (int)strlen(finding->name);
    }
    for (const struct finding *finding = report->first; finding; finding = finding->next) {
        output_line("%s  %-*s  %s",
                    finding->status == FINDING_FAIL ? "FAIL" : status_names[finding->status], width,
                    finding->name, finding->detail);
        if (finding->fix)
            output_line("      %*s  %s", width, "fix:", finding->fix);
    }
    output_line("%s", "");
    output_line("%s: %zu passed, %zu warning%s, %zu failed.",
                report_ok(report) ? "Ready" : "Not ready", counts[FINDING_PASS],
                counts[FINDING_WARN], show_plural(counts[FINDING_WARN]), counts[FINDING_FAIL]);
}

static enum exit_status check_server(const struct invocation *invocation)
{
    struct servers servers;
    struct report report = {0};
    servers_open(&servers, invocation->settings);
    servers_check(&servers, NULL, &report);
    servers_close(&servers);
    delivery_check(invocation->settings, NULL, &report);
    (invocation->json ? print_json : print_text)(&report);
    bool ok = report_ok(&report);
    report_free(&report);
    return ok ? STATUS_OK : STATUS_PROBLEM;
}

const struct command check_server_command = {
    .name = "check-my-server",
    .summary = "test the servers, and say how to fix what is wrong",
    .description = "Tests the source, and any tables, warehouse, journal and outputs that are\n"
                   "given. Each failure or warning comes with the SQL or setting that fixes it.\n"
                   "Exits 3 if a check fails.\n",
    .examples =
        "  tailrace check-my-server --source mysql://cdc:secret@db1 --tables 'shop.*'\n"
        "  tailrace check-my-server --source postgresql://cdc@db1/shop --tables 'public.*'\n"
        "  tailrace check-my-server -c tailrace.conf --json\n",
    .required = PART_SOURCE,
    .optional = PART_WAREHOUSE | PART_TABLES | PART_OUTPUTS,
    .run = check_server,
};
