/* Shows how copies are going: a bar on a terminal, and otherwise a log line now and then. */
#pragma once

#include "pipeline/pipeline.h"

struct progress_view {
    const char *activity; /* for log lines */
    bool terminal;
    int64_t logged_ms; /* the copies' elapsed time at the last log line */
};

struct progress_view progress_view_for_stderr(void);

/* For pipeline_options.on_progress, with a struct progress_view. */
void progress_show(void *context, const struct progress *progress);

/* The bar's line, in fewer than `columns` columns. */
void progress_draw(const struct progress *progress, size_t columns, struct buffer *out);
