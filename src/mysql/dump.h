/* Asking a server for its binlog, and for what it holds. */
#pragma once

#include "mysql/client.h"
#include "mysql/position.h"

/* The end of the binlog and gtid_executed, with no anchor. Fills an empty position. */
MUST_CHECK bool dump_head(struct client *client, struct position *out, struct error *err);

/* Gives a position on this server an anchor, by reading the start of its file on a connection of
 * its own. */
MUST_CHECK bool dump_find_anchor(const struct source_options *options, const struct endpoint *host,
                                 struct stop *stop, struct position *position, struct error *err);

/* Whether the server's binlog holds everything after the position, and agrees with it. If not:
 * ERROR_GAP, with the reason and *behind set when the server only lacks transactions that it may
 * yet receive. The anchor is read on a connection of its own. */
MUST_CHECK bool dump_continues(struct client *client, const struct source_options *options,
                               const struct endpoint *host, struct stop *stop,
                               const struct position *position, bool *behind, struct error *err);

/* Turns the connection into a stream of the events after the position, with a heartbeat after
 * each second of silence: by GTID if both the position and the server have them. */
MUST_CHECK bool dump_start(struct client *client, const struct position *position,
                           struct error *err);

/* One whole event, valid until the next call. ERROR_GAP if the server says that it cannot send
 * what was asked for (error 1236). */
MUST_CHECK bool dump_next(struct client *client, struct span *event, struct error *err);
