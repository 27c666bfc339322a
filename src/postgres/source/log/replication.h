/* A connection in PostgreSQL's replication protocol, used by one thread.
 *
 * While it streams, a thread of its own answers the server, which would otherwise give up on a
 * reader that is held up. After any failure, close it. */
#pragma once

#include "postgres/source/exported.h"

struct pgs_replication;

/* With the server that `conn` is connected to. */
struct pgs_replication *pgs_replication_open(const struct source_conn *conn, struct error *err);
void pgs_replication_close(struct pgs_replication *replication);

/* Where the server's timeline left an earlier one; 0 if it does not descend from that. */
MUST_CHECK bool pgs_replication_fork(struct pgs_replication *replication, uint32_t timeline,
                                     uint64_t *lsn, struct error *err);

/* Makes the stream's slot. The server first waits for all transactions that are writing; `conn`
 * serves to log which those are. */
MUST_CHECK bool pgs_replication_create(struct pgs_replication *replication,
                                       struct source_conn *conn, struct pgs_snapshot *out,
                                       struct error *err);

/* Asks for each transaction whose commit record starts at `lsn` or later. */
MUST_CHECK bool pgs_replication_start(struct pgs_replication *replication, uint64_t lsn,
                                      struct error *err);

struct pgs_delivery {
    enum {
        PGS_DELIVERY_NONE, /* for a moment */
        PGS_DELIVERY_MESSAGE,
        PGS_DELIVERY_PROGRESS,
    } kind;
    struct span message; /* pgoutput's; borrowed until the next call */
    uint64_t lsn;        /* PROGRESS: each commit before it has been sent */
};

/* ERROR_GAP if the server says that it can never send what comes next. */
MUST_CHECK bool pgs_replication_next(struct pgs_replication *replication, struct pgs_delivery *out,
                                     struct error *err);

/* Lets the slot move up to `lsn`. Any thread, once started; it never waits for the server. */
void pgs_replication_confirm(struct pgs_replication *replication, uint64_t lsn);
