/* Asks all of the URL's hosts at once what they hold, so that a dead one holds up no other. */
#pragma once

#include "mysql/conn.h"
#include "mysql/position.h"

enum role {
    ROLE_PRIMARY,  /* writable, and not replicating or the URL's only host */
    ROLE_REPLICA,  /* receiving and applying */
    ROLE_DETACHED, /* read-only, and not replicating */
};

struct host {
    struct source_conn *conn; /* NULL unless it answered */
    struct error failure;     /* if it did not */
    bool silent;              /* it was not waited for to the end */
    struct position head;
    enum role role;
    const struct host *superseded_by; /* a host whose history has gone on without this one */
};

/* In the URL's order. */
struct hosts {
    size_t count;
    struct host *all;
};

/* After which answer the other hosts get only another second. */
enum patience {
    PATIENCE_FOR_ANY,
    PATIENCE_FOR_PRIMARY,
    PATIENCE_FOR_ALL,
};

struct hosts hosts_ask(struct mysql_source *source, enum patience patience, struct stop *stop);

/* Asks again on the connections that are open, and makes none. False if one of them failed or took
 * over a second. Their stop is the one that hosts_ask was given. */
bool hosts_refresh(struct mysql_source *source, struct hosts *hosts);

void hosts_free(struct hosts *hosts);

bool hosts_have_primary(const struct hosts *hosts);

/* Hands the host's connection over to the caller. */
struct source_conn *host_take(struct host *host);

/* Hands over the first connection to a host that is not superseded, or says why there is none. */
struct source_conn *hosts_take_best(struct hosts *hosts, struct error *err);

/* Whether, by GTIDs, the host has all of a position's transactions; and any that it lacks. */
bool host_has_all(const struct host *host, const struct position *position);
bool host_has_more(const struct host *host, const struct position *position);
