/* What replication.c, which runs commands, shares with replication_stream.c. */
#pragma once

#include "postgres/link.h"
#include "postgres/source/log/replication.h"

struct pgs_replication {
    const struct pgs_source *source;
    uint64_t system;
    uint32_t timeline;
    struct pg_link link;
    int ticket;
    int companion; /* the socket of the ordinary connection that it was opened with */

    /* While it streams. */
    struct stop *reporting; /* NULL before */
    pthread_t reporter;
    char *delivered;
    int socket;
    int64_t silent_since_ms; /* 0 unless the reader is waiting */
    int64_t waits_ms;
    unsigned waits;        /* for input, in that millisecond */
    pthread_mutex_t mutex; /* for the connection and all below */
    bool reading;          /* since the last report */
    uint64_t received_lsn;
    uint64_t confirmed_lsn;
};

/* Fills `err` from a result that is not the expected one, or NULL, and frees it. Returns false. */
bool pgs_replication_fail(const struct pgs_replication *replication, PGresult *result,
                          struct error *err);

/* Sends a command. Its results are to be read from the link. */
MUST_CHECK bool pgs_replication_send(struct pgs_replication *replication, const char *command,
                                     struct error *err);
