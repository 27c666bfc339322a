/* Asking a server for its binlog, and for what it holds. */
#pragma once

#include "mysql/binlog/event.h"
#include "mysql/client.h"
#include "mysql/position.h"

/* A request by file and offset has four bytes for the offset. */
#define DUMP_MAX_OFFSET UINT32_MAX

/* The end of the binlog and gtid_executed, with no anchor. Fills an empty position. On MariaDB the
 * GTIDs are those logged a moment earlier, which need not have committed yet. */
MUST_CHECK bool dump_head(struct client *client, struct position *out, struct error *err);

/* Like dump_head, but any view that opens later sees all the GTIDs that it covers. Not for a
 * session that has a view open. */
MUST_CHECK bool dump_committed(struct client *client, struct position *out, struct error *err);

/* Makes the GTIDs of a position from dump_head exactly those before its offset, so that a log can
 * start there. ERROR_RETRY if the file has gone meanwhile. */
MUST_CHECK bool dump_pin_gtids(struct client *client, struct position *head, struct error *err);

/* Gives a position on this server an anchor, by reading the start of its file on a connection of
 * its own. ERROR_RETRY if the file has gone meanwhile. */
MUST_CHECK bool dump_find_anchor(const struct source_options *options, const struct endpoint *host,
                                 struct stop *stop, struct position *position, struct error *err);

/* Whether the server's binlog holds everything after the position, and agrees with it. If not:
 * ERROR_GAP, with the reason and *behind set when the server only lacks transactions that it may
 * yet receive. The anchor is read on a connection of its own. */
MUST_CHECK bool dump_continues(struct client *client, const struct source_options *options,
                               const struct endpoint *host, struct stop *stop,
                               const struct position *position, bool *behind, struct error *err);

/* Turns the connection into a stream of the events after the position, with a heartbeat after
 * each second of silence: by GTID if both the position and the server have them, but on MariaDB
 * only if the file and offset will not do. */
MUST_CHECK bool dump_start(struct client *client, const struct position *position,
                           struct error *err);

/* One whole event, valid until the next call. ERROR_GAP if the server says that it cannot send
 * what was asked for (error 1236). */
MUST_CHECK bool dump_next(struct client *client, struct span *event, struct error *err);

/* ERROR_GAP if the offset is over DUMP_MAX_OFFSET. */
MUST_CHECK bool dump_check_offset(const char *file, uint64_t offset, struct error *err);

/* How to reach one particular server. */
struct dump_target {
    const struct source_options *options;
    const struct endpoint *host;
    struct stop *stop;
    const char *identity;
};

/* Returns whether it wants the next event. */
typedef bool dump_visitor(void *context, const struct event *event, struct span bytes);

/* Visits the stored events, other than format events, from a place to the end of the binlog, on a
 * connection of its own. ERROR_RETRY if another server answers. */
MUST_CHECK bool dump_scan(const struct dump_target *target, const char *file, uint64_t offset,
                          dump_visitor *visit, void *context, struct error *err);
