/* The thread that runs the source's log, reconnecting as needed. It holds each transaction until
 * its commit, and then adds it to the feed. */
#pragma once

#include "pipeline/feed.h"
#include "pipeline/pipeline.h"

struct reader;

/* Starts from the checkpoint, of which it keeps nothing. */
struct reader *reader_start(const struct pipeline_options *options,
                            const struct checkpoint *checkpoint, struct feed *feed,
                            struct stop *stop, struct error *err);

/* Raise the stop and close the feed first. */
void reader_finish(struct reader *reader);

struct source_log *reader_log(const struct reader *reader);
