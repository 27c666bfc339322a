/* Locks on single bytes of local.db.lock. They belong to a connection, not to its process, and the
 * kernel frees them when it ends. */
#pragma once

#include "local/db.h"

enum lock {
    LOCK_ELECTION,
    LOCK_TURN,    /* to be the next who writes local.db */
    LOCK_ERASURE, /* two at once could undo each other's edit of a chunk */
};

/* False if another connection has kept it for that long, or on a failure of the connection. */
bool lock_take(struct sink_conn *conn, enum lock lock, int64_t patience_ms);
void lock_release(struct sink_conn *conn, enum lock lock);

/* By this connection or another. It needs only the right to read. */
bool lock_is_held(struct sink_conn *conn, enum lock lock);

enum table_use {
    USE_LOAD,
    USE_PUBLISH,
    USE_ERASE,
};

/* Held until the transaction's end. Those who load or publish a table share its lock, and
 * `forget` has it alone. Fails the connection if it is not granted in time. */
void lock_table(struct sink_conn *conn, uint32_t table_id, enum table_use use);
void lock_release_tables(struct sink_conn *conn);

/* Releases all. */
void lock_close(struct sink_conn *conn);
