/* The first pass over a table: all of both sides' rows, or a sample, go to the sink's audit. */
#pragma once

#include "verify/watch.h"

/* One try at one table. */
struct comparison {
    struct watch *watch;
    const struct source_audit_ops *source_ops;
    const struct sink_audit_ops *sink_ops;
    struct source_audit *source;
    struct sink_audit *sink;
    struct audited_table table;
    uint64_t epoch;
    double share;
    bool mends;

    struct verify_progress progress;
    int64_t started_ms;
    uint64_t source_rows;
    uint64_t sink_rows;
};

MUST_CHECK bool scan_table(struct comparison *comparison, struct error *err);

void scan_show_progress(struct comparison *comparison);
