#include "output/http/finding.h"

static const char *name_of(struct report *report, const struct output *output)
{
    return arena_printf(&report->arena, "output %s", output->name);
}

void finding_pass(struct report *report, const struct output *output, const char *detail)
{
    report_add(report, name_of(report, output), FINDING_PASS, detail, NULL);
}

void finding_from_error(struct report *report, const struct output *output,
                        enum finding_status status, const struct error *err)
{
    const char *detail =
        arena_printf(&report->arena, "%s%s%s", err->message, *err->detail ? ". " : "", err->detail);
    report_add(report, name_of(report, output), status, detail, err->hint)->transient =
        err->kind == ERROR_RETRY;
}
