/* The table _tailrace.audit. */
#pragma once

#include "warehouse/conn.h"

/* Queues the entry in the transaction, which it opens unless it is open. */
void trail_record(struct sink_conn *conn, const struct trail_entry *entry);

/* The same, for another stream than the sink's own. */
void trail_record_for(struct sink_conn *conn, const char *stream, const struct trail_entry *entry);
