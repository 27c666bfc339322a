/* Keeps a table's writers out for a moment, from a connection of its own. */
#pragma once

#include "mysql/sentry.h"

struct denial {
    int64_t until_ms; /* it is not asked for again before this */
    struct error error;
};

/* A zeroed struct holds nothing. */
struct locker {
    struct client *client;
    uint64_t session_id;
    int64_t used_ms;
    bool held;
    char *denied_db;
    struct denial tables; /* in denied_db */
    struct denial global;
};

/* Takes LOCK_TABLES or LOCK_GLOBAL on the connection's server, while the sentry watches. ERROR_BUSY
 * if it has to wait long; ERROR_TABLE, with the GRANT, if the server refuses. */
MUST_CHECK bool locker_take(struct locker *locker, struct source_conn *conn, struct sentry *sentry,
                            enum lock_mode mode, struct table_name name, struct error *err);

/* Succeeds only if the lock, if any, lasted until now. */
MUST_CHECK bool locker_release(struct locker *locker, struct error *err);

/* Ends the connection, and so any lock. The locker can be used again. */
void locker_disconnect(struct locker *locker);
void locker_free(struct locker *locker);
