/* The findings of a source's or a sink's checks. A zeroed struct is an empty report. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

enum finding_status {
    FINDING_PASS,
    FINDING_WARN,
    FINDING_FAIL,
};

struct finding {
    struct finding *next;
    const char *name;
    enum finding_status status;
    const char *detail;
    const char *fix; /* the exact SQL or setting; NULL for a pass */
    bool transient;  /* a server could not be reached, which `run` waits out */
    bool one_table;  /* it fails single tables, so `run` goes on with the others */
};

struct report {
    struct arena arena; /* also for building a finding's text */
    struct finding *first;
    struct finding *last;
    bool brief; /* set by the caller: leave out advice that takes a query for each table */
};

/* Copies the strings. */
struct finding *report_add(struct report *report, const char *name, enum finding_status status,
                           const char *detail, const char *fix);
bool report_ok(const struct report *report);

/* Whether it has a failure that is not just that of single tables. */
bool report_stops_run(const struct report *report);

void report_free(struct report *report);
