/* Takes what the reader has fed: transactions, and news of its connection. */
#pragma once

#include "pipeline/session.h"

/* The most bytes of records in one batch, and in the feed. */
uint64_t intake_limit(const struct pipeline_options *options);

/* Applies whatever has arrived, up to a size that lets the commit come in good time. While the
 * journal is full it takes no changes. */
MUST_CHECK bool intake_batch(struct session *session, uint64_t *bytes, struct error *err);

/* Takes up the tables that the last survey found, once the log is read that far. */
void intake_discover(struct session *session);

void intake_drop_survey(struct session *session);
