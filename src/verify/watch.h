/* The connections of one verify, and its waits for the stream. A wait that cannot end fails with
 * ERROR_TABLE and the remedy. */
#pragma once

#include "verify/verify.h"

/* Set the options and zero the rest. */
struct watch {
    const struct verify_options *options;
    struct source_conn *source;
    struct sink_conn *sink;
    struct inspection seen; /* at the last look */
    int64_t moved_ms;       /* since when the checkpoint has stood short of a goal, or 0 */
    bool continuous;        /* the source's log is known to continue from the checkpoint */
    /* With no agent at work: how far the log after the checkpoint is known to hold nothing, or
     * that it holds something. */
    char *quiet_until;
    bool stirred;
    const struct schema *subject; /* the source's table that is being compared, or NULL */
};

/* Does nothing while it is connected. */
MUST_CHECK bool watch_connect(struct watch *watch, struct error *err);
void watch_disconnect(struct watch *watch);

MUST_CHECK bool watch_look(struct watch *watch, struct error *err);

/* Until the checkpoint covers all that any read of the source has seen. */
MUST_CHECK bool watch_await_sink(struct watch *watch, struct error *err);

/* Until a read of the source sees all that any read of the sink has. */
MUST_CHECK bool watch_await_source(struct watch *watch, struct error *err);

/* For as long as a running agent copies the table, but no longer than the patience. */
MUST_CHECK bool watch_await_copy(struct watch *watch, struct table_name name, struct error *err);
