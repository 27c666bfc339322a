/* The transaction in which a publication is changed. */
#pragma once

#include "postgres/pg.h"

enum {
    /* Longer than the default deadlock_timeout, after which an autovacuum gives way. */
    PGS_LOCK_WAIT_MS = 1500,
};

void pgs_publication_begin(struct pg *pg, int64_t lock_wait_ms);

/* Commits if `ok`. Otherwise rolls back, and keeps the error unless the connection is lost. */
MUST_CHECK bool pgs_publication_end(struct pg *pg, bool ok, struct error *err);
