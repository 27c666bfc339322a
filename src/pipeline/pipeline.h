/* Keeps a sink equal to a source: elects itself, reads, copies, applies and retries. */
#pragma once

#include "model/journal.h"
#include "model/rule.h"
#include "model/sink.h"
#include "model/source.h"
#include "pipeline/troubles.h"
#include "pipeline/vitals.h"

/* The copies that are under way or waiting, together. */
struct progress {
    size_t tables_left; /* 0 in the last call, when all are published */
    size_t tables_done;
    uint64_t rows_done;
    uint64_t rows_expected; /* an estimate for the tables begun; never less than rows_done */
    int64_t elapsed_ms;
    const struct table_name *current; /* one that is being read, or NULL */
};

struct pipeline_options {
    struct source *source;
    struct sink *sink;
    struct journal *journal; /* or NULL */
    const struct filter *filter;
    const struct rules *rules;
    uint64_t batch_bytes;
    int64_t batch_interval_ms;
    unsigned copy_workers;
    uint64_t copy_bytes_per_s; /* 0 for no limit */
    enum schema_policy schema_policy;
    const char *spill_dir;
    struct vitals *vitals;
    struct troubles *troubles; /* used on pipeline_run's thread */

    /* End once all that the source had committed at the start is applied and all copies are
     * published, and give up on a server that stays away for patience_ms. */
    bool until_caught_up;
    int64_t patience_ms;

    /* With until_caught_up, asked while another agent runs the stream: whether that one has
     * caught up, and with how many failed tables. */
    bool (*other_caught_up)(void *context, size_t *failed_tables);

    /* NULL, or with until_caught_up called once all is committed. It may wait for the outputs, and
     * one more commit then stores how far they are. */
    void (*on_caught_up)(void *context);

    /* Called on pipeline_run's thread, a few times a second while there are copies. */
    void (*on_progress)(void *context, const struct progress *progress);
    void *context;
};

/* True once stopped or caught up, with the number of failed tables. Only until_caught_up fails,
 * with ERROR_PAUSED if the stream is: otherwise it waits and retries for ever. */
bool pipeline_run(const struct pipeline_options *options, struct stop *stop, size_t *failed_tables,
                  struct error *err);
