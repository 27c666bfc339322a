/* The threads that copy tables from the source into the sink, a key range at a time.
 * All calls come from the applier's thread, which each job's news wakes through the feed. */
#pragma once

#include "pipeline/feed.h"
#include "pipeline/pipeline.h"

struct loader;
struct job;

struct job_status {
    /* Once its start is fixed; else NULL. Valid until loader_release; `end` only once ended. */
    const struct copy *copy;
    uint64_t rows;
    bool read; /* every row is */
    bool ended;
    const struct error *failure; /* why it ended, or NULL if every row is loaded and indexed */
};

struct loader *loader_start(const struct pipeline_options *options, struct source_log *log,
                            struct feed *feed, struct stop *stop);

/* Raise the stop first. Frees every job. */
void loader_finish(struct loader *loader);

/* Copies the table under its epoch, going on with its copy if that has a start. If changes
 * have `spoiled` its earlier copies, a new one asks for one view. */
struct job *loader_submit(struct loader *loader, const struct table *table, bool spoiled);
struct job_status loader_status(struct loader *loader, const struct job *job);

/* Cancels the job if it has not ended. */
void loader_release(struct loader *loader, struct job *job);

/* Jobs that are not yet freed: a released one lasts until its threads have left it. */
size_t loader_job_count(struct loader *loader);
