/* Ends a connection's use of a table when others queue behind it, and a lock request that waits.
 * It has a thread and a connection of its own, so it acts while the reader is throttled or the
 * sink is blocked. All calls come from the thread that uses the watched connection. */
#pragma once

#include "mysql/conn.h"

/* A zeroed struct watches nothing. */
struct sentry {
    struct client *client;
    uint64_t reader_id;
    struct buffer probe;
    struct stop *stop; /* while it watches */
    pthread_t thread;

    atomic_uint_fast64_t locker_id;
    atomic_int_fast64_t request_due_ms; /* 0 unless a lock is being asked for */
    atomic_bool request_cut;

    atomic_bool alarmed;
    struct error alarm;
};

/* Watches until sentry_end. */
MUST_CHECK bool sentry_watch(struct sentry *sentry, struct source_conn *conn,
                             struct table_name name, struct error *err);

/* ERROR_BUSY once it has ended the watched session; ERROR_RETRY once it can watch no longer. */
MUST_CHECK bool sentry_check(const struct sentry *sentry, struct error *err);

/* Stops watching. Returns the watched work's `ok`, unless sentry_check overrules it. */
MUST_CHECK bool sentry_end(struct sentry *sentry, bool ok, struct error *err);

/* Around a lock request by that session, during a watch. The second tells whether the sentry ended
 * the session because it had to wait. */
void sentry_begin_request(struct sentry *sentry, uint64_t locker_id);
bool sentry_end_request(struct sentry *sentry);

void sentry_free(struct sentry *sentry);
