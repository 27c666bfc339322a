/* What operators do to the stream. See model/control.h. */
#pragma once

#include "local/db.h"

extern const struct sink_control_ops local_control_ops;

bool local_request(struct sink_conn *conn, const struct request *requests, size_t count,
                   struct error *err);
