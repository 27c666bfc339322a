/* Keeps a table's writers out for a moment, from a connection of its own. */
#pragma once

#include "mysql/conn.h"

struct denial {
    int64_t until_ms; /* it is not asked for again before this */
    struct error error;
};

/* A zeroed struct holds nothing. */
struct locker {
    struct client *client;
    int64_t used_ms;
    bool held;
    char *denied_db;
    struct denial tables; /* in denied_db */
    struct denial global;
};

/* Takes LOCK_TABLES or LOCK_GLOBAL on the connection's server. ERROR_BUSY if that takes over a
 * second; ERROR_TABLE, with the GRANT, if the server refuses. */
MUST_CHECK bool locker_take(struct locker *locker, struct source_conn *conn, enum lock_mode mode,
                            struct table_name name, struct error *err);

/* Succeeds only if the lock, if any, lasted until now. */
MUST_CHECK bool locker_release(struct locker *locker, struct error *err);

/* Ends the connection, and so any lock. The locker can be used again. */
void locker_disconnect(struct locker *locker);
void locker_free(struct locker *locker);
