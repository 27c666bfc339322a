/* What one connection keeps between the calls of a copy or an audit. */
#pragma once

#include "postgres/source/copy/sentry.h"
#include "postgres/source/exported.h"

struct pgs_copier {
    struct pgs_source *source;
    struct pgs_sentry sentry;
    struct pgs_snapshot snapshot; /* the slot's, while it is `borrowed` */
    bool borrowed;
    struct pgs_scan *scan;    /* of the table that was copied last, or NULL */
    struct pgs_position seen; /* covers all that its last view showed */
    bool in_view;             /* copy_begin has left a view of it open for copy_read */
};

/* The connection's own, which the first call makes. */
struct pgs_copier *pgs_copier_of(struct source_conn *conn);

/* Takes the scan over. */
void pgs_copier_keep(struct pgs_copier *copier, struct pgs_scan *scan);

/* False if the slot's snapshot is gone. Giving back what is not borrowed does nothing. */
MUST_CHECK bool pgs_copier_borrow(struct pgs_copier *copier);
void pgs_copier_give_back(struct pgs_copier *copier);
