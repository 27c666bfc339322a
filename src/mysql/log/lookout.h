/* A thread that ends a dump which is no longer worth waiting on. A dump cannot tell by itself that
 * its server was demoted or has lost its address, nor a dead server from a slow one. */
#pragma once

#include "mysql/log/log.h"

struct lookout;

/* For a log that is attached. To end the dump, it raises the log's stop. */
struct lookout *lookout_start(struct source_log *log);

/* If it ended the dump, replaces `err` with the reason. */
void lookout_finish(struct lookout *lookout, struct error *err);

/* The log's thread calls these around each wait for an event. The second returns when that wait
 * began, by clock_coarse_ms. */
void lookout_begin_wait(struct lookout *lookout);
int64_t lookout_end_wait(struct lookout *lookout);
