/* Further connections to the server that a connection has reached. */
#pragma once

#include "mysql/conn.h"

/* Opens one and runs `settings` on it. ERROR_RETRY if another server answers. */
struct client *beside_open(struct source_conn *conn, const char *settings, struct error *err);

/* The number by which another session of the account can see and end this one. */
MUST_CHECK bool beside_session_id(struct client *client, uint64_t *out, struct error *err);
