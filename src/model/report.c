#include "model/report.h"

struct finding *report_add(struct report *report, const char *name, enum finding_status status,
                           const char *detail, const char *fix)
{
    struct finding *finding = arena_new(&report->arena, 1, sizeof *finding);
    finding->name = arena_strdup(&report->arena, name);
    finding->status = status;
    finding->detail = arena_strdup(&report->arena, detail);
    finding->fix = arena_strdup(&report->arena, fix);
    *(report->last ? &report->last->next : &report->first) = finding;
    report->last = finding;
    return finding;
}

bool report_ok(const struct report *report)
{
    for (const struct finding *finding = report->first; finding; finding = finding->next)
        if (finding->status == FINDING_FAIL)
            return false;
    return true;
}

bool report_stops_run(const struct report *report)
{
    for (const struct finding *finding = report->first; finding; finding = finding->next)
        if (finding->status == FINDING_FAIL && !finding->one_table)
            return true;
    return false;
}

void report_free(struct report *report)
{
    arena_free(&report->arena);
    *report = (struct report){0};
}
