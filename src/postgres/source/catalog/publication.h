/* A stream's publication. One that tailrace made has a comment that names the stream. Any other is
 * an administrator's, and is used as it is and never changed.
 *
 * No call may be made inside a transaction. A change takes SHARE UPDATE EXCLUSIVE on the table,
 * which holds up no reader or writer, and waits a bounded time for it: then it is ERROR_BUSY. */
#pragma once

#include "postgres/source/catalog/catalog.h"

/* The stream's name follows it. */
#define PGS_COMMENT_PREFIX "tailrace stream "

struct pgs_publication {
    uint32_t oid;          /* 0 if it does not exist */
    bool ours;             /* its comment names this stream */
    bool owned;            /* this role may change it */
    char other_stream[65]; /* the one that its comment names instead, or "" */
    bool all_actions;
    bool via_root;
};

MUST_CHECK bool pgs_publication_look(struct pg *pg, const char *name, const char *stream,
                                     struct pgs_publication *out, struct error *err);

/* ERROR_SETUP, with the remedy, for one that is another stream's or would leave changes out. */
MUST_CHECK bool pgs_publication_usable(const struct pgs_publication *publication, const char *name,
                                       struct error *err);

/* Why the role cannot add a table that it could not, as a sentence. */
const char *pgs_publication_obstacle(const struct pgs_publication *publication);

/* The two statements that make it. */
struct pgs_creation {
    const char *create;
    const char *comment;
};

struct pgs_creation pgs_publication_create_sql(struct arena *arena, const char *name,
                                               const char *stream, int version);

/* Makes it, empty, unless a usable one exists. It must exist before the slot does. `out` is what
 * exists afterwards. */
MUST_CHECK bool pgs_publication_ensure(struct pg *pg, const char *name, const char *stream,
                                       struct pgs_publication *out, struct error *err);

/* Adds the statement that publishes what is not yet published of a table. */
void pgs_publication_add_sql(struct buffer *sql, const char *name, const struct pgs_table *table);

/* Whether a server of this version may never send a table's changes to a slot that exists, if a
 * transaction that has written to the table is open as it is published. */
bool pgs_publication_needs_lock(int version);

/* Publishes a table unless it is published, and gives it as it is then. Writers that are still open
 * may have changes that the log leaves out; with `locks` there are none. ERROR_MISSING, ERROR_BUSY,
 * or ERROR_TABLE if it cannot be followed, read or published. */
struct pgs_table *pgs_publication_add(struct pg *pg, const char *name, const char *stream,
                                      struct table_name table, bool locks, struct error *err);

/* Publishes every wanted table that can be at once, and passes over the others, whose copies will
 * say why. Call it before the slot is made, so that the slot's snapshot serves them. */
MUST_CHECK bool pgs_publication_fill(struct pg *pg, const char *name, const char *stream,
                                     const struct filter *filter, struct error *err);

/* Takes out all that is no longer wanted, or has lost its replica identity, followed or not. Call
 * it on connecting and when the fingerprint has changed. After ERROR_BUSY the others are done, and
 * the connection is still good. With no filter, all is wanted. */
MUST_CHECK bool pgs_publication_prune(struct pg *pg, const char *name, const char *stream,
                                      const struct filter *filter, struct error *err);

/* Drops it if it is ours. */
MUST_CHECK bool pgs_publication_drop(struct pg *pg, const char *name, const char *stream,
                                     struct error *err);
