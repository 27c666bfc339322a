/* Compares a stream's tables with their source, and mends them. Knows the source and the sink by
 * interface alone. doc/verify.md has the rules. */
#pragma once

#include "model/audit.h"
#include "model/sink.h"

enum {
    VERIFY_MAX_DIFFERENCES = 100, /* that are named, for each table */
};

/* All is borrowed for the call. */
struct verdict {
    struct table_name name;
    const struct schema *schema;  /* NULL if it was not compared */
    const struct error *obstacle; /* why it was not compared, or not mended; or NULL */
    bool sampled;
    uint64_t rows; /* compared */
    struct tally tally;
    struct difference *differences;
    size_t difference_count;
};

struct verify_progress {
    struct table_name table;
    size_t tables_done;
    size_t tables_left;
    uint64_t rows_done; /* of this table, in elapsed_ms */
    uint64_t rows_expected;
    int64_t elapsed_ms;
};

struct verify_options {
    struct source *source;
    struct sink *sink;
    const struct table_name *tables;
    size_t table_count;
    bool whole_stream; /* also any wanted table that the stream does not know */
    bool repair;
    double share;        /* of the rows, above 0 and up to 1 */
    int64_t patience_ms; /* for a checkpoint that does not move */

    void (*on_verdict)(void *context, const struct verdict *verdict);
    void (*on_progress)(void *context, const struct verify_progress *progress);
    void *context;
};

/* Gives a verdict on each table that was not dropped. Fails only if a server does. */
MUST_CHECK bool verify_run(const struct verify_options *options, struct error *err);
