/* Waiting on a PostgreSQL connection, with a deadline for silence but none for a statement. */
#pragma once

#include "postgres/pg.h"

struct pg_link {
    PGconn *conn; /* in non-blocking mode */
    struct pg_options options;
    struct stop *stop;
    int64_t pid;       /* of its session; with 0, any silence of timeout_ms ends it */
    int64_t opened_us; /* by the server's clock, which tells it from a later one with that pid */
    bool silent;       /* it was given up for that */
};

/* Takes the connection over, which is false if libpq refuses. */
bool link_start(struct pg_link *link, PGconn *conn, const struct pg_options *options,
                struct stop *stop);

/* PQflush and PQgetResult that wait. A silent connection fails as a closed one does. */
bool link_flush(struct pg_link *link);
PGresult *link_result(struct pg_link *link);

/* PQgetCopyData likewise. */
int link_copy_data(struct pg_link *link, char **data);

/* Asks on another connection whether its session does more than wait for us. With `end_otherwise`,
 * one that does not is ended, which frees its locks. */
bool link_is_working(const struct pg_link *link, bool end_otherwise);
