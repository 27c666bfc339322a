/* The events inside a compressed transaction, inflated one at a time so that memory does not
 * grow with the transaction. An event may have up to 1 GB and the zstd window up to 128 MB, which
 * is the most that a server writes. Damaged bytes fail with ERROR_DATA. */
#pragma once

#include "mysql/binlog/event.h"

struct payload;

struct payload *payload_new(void);
void payload_free(struct payload *payload);

/* Starts on an EVENT_PAYLOAD, whose bytes must outlive the reading. */
MUST_CHECK bool payload_open(struct payload *payload, const struct event *event, struct error *err);

/* The next event, valid until the next call; *done instead after the last. */
MUST_CHECK bool payload_next(struct payload *payload, struct event *out, bool *done,
                             struct error *err);
