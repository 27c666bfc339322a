/* DDL waits for every open read of its table, and all later statements wait for the DDL. So a
 * thread watches each read from a connection of its own, and ends the reading session once a
 * request for a lock has waited behind it for 0.4 s. */
#pragma once

#include "postgres/source/private.h"

/* Zeroed, it is at rest. It must not be moved while it watches. */
struct pgs_sentry {
    struct source_conn *conn;
    int64_t pid;        /* of conn's session */
    struct pg *pg;      /* opened by the first read that lasts */
    struct stop *ended; /* NULL at rest */
    pthread_t thread;
    bool fired;
    bool warned;
};

/* Does nothing if it is watching. */
void pgs_sentry_watch(struct pgs_sentry *sentry, struct source_conn *conn);

/* Passes on the outcome of the read, which is ERROR_BUSY if the sentry has ended it. */
MUST_CHECK bool pgs_sentry_end(struct pgs_sentry *sentry, bool ok, struct error *err);

void pgs_sentry_free(struct pgs_sentry *sentry);
