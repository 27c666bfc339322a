/* What one connection keeps between the calls of copy.h. */
#pragma once

#include "mysql/catalog.h"
#include "mysql/locker.h"

struct copier {
    struct locker locker;
    struct sentry sentry;
    bool in_view; /* copy_begin has opened a view for copy_read, and the sentry watches */

    /* The copy that this connection is known to be fit to read, and how to split it. */
    struct schema *schema;
    char *start;
    struct key_order order;
    uint64_t row_bytes;
};

/* The connection's own, which the first call makes. */
struct copier *copier_of(struct source_conn *conn, struct error *err);
void copier_free(struct copier *copier);

void copier_remember(struct copier *copier, const struct copy *copy,
                     const struct catalog_entry *entry);

/* Makes sure that the server has all of the copy's start (else ERROR_RETRY), and that the table
 * still has the copy's schema (else ERROR_STALE). */
struct copier *copier_join(struct source_conn *conn, const struct copy *copy, struct error *err);
