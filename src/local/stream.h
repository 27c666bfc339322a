/* The checkpoint, and the election of its writer. See model/sink.h. */
#pragma once

#include "local/db.h"

/* Within a transaction. */
void local_read_checkpoint(struct sink_conn *conn, struct checkpoint *out);
void local_read_inspection(struct sink_conn *conn, struct inspection *out);

/* Fails the connection with ERROR_BUSY if another has the election. */
void local_take_election(struct sink_conn *conn);

bool local_inspect(struct sink_conn *conn, struct inspection *out, struct error *err);
bool local_elect(struct sink_conn *conn, struct checkpoint *out, struct error *err);
bool local_take_requests(struct sink_conn *conn, struct request **out, size_t *count,
                         struct error *err);
bool local_commit(struct sink_conn *conn, const struct checkpoint *checkpoint, struct error *err);
bool local_rollback(struct sink_conn *conn, struct error *err);
