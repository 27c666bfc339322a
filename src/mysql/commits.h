/* Waiting for transactions that are in the binlog, but that no read sees yet. That lasts while
 * the server waits for a semi-synchronous replica. Each call waits a few seconds at most. */
#pragma once

#include "mysql/conn.h"
#include "mysql/position.h"

/* Until the server has committed all of `start`; else ERROR_RETRY. By file and offset, MySQL can
 * only tell that it is logged. */
MUST_CHECK bool commits_await(struct source_conn *conn, const struct position *start,
                              struct error *err);

/* Until reads see all that dump_head has given so far; else ERROR_BUSY. */
MUST_CHECK bool commits_await_head(struct source_conn *conn, struct error *err);
