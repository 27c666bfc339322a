/* What operators do to the stream. See model/control.h. */
#pragma once

#include "local/db.h"

extern const struct sink_control_ops local_control_ops;

/* Adds to the table `audit`, in the transaction, which it opens unless it is open. */
void local_record(struct sink_conn *conn, const struct trail_entry *entry);

bool local_request(struct sink_conn *conn, const struct request *requests, size_t count,
                   struct error *err);
