/* The snapshot that a new slot exports: the database exactly as it is where the log starts.
 *
 * A transaction keeps it alive, and so holds VACUUM back. That ends once nobody has borrowed the
 * snapshot for two seconds, and after ten minutes at most. Thread-safe. */
#pragma once

#include "postgres/source/private.h"

struct pgs_snapshot {
    char name[64]; /* for SET TRANSACTION SNAPSHOT: hexadecimal digits and dashes */
    struct pgs_position position;
};

/* False if there is none. Otherwise give it back once the reading is done. Importing it can still
 * fail, if it has just ended. */
MUST_CHECK bool pgs_exported_borrow(struct pgs_exported *exported, struct pgs_snapshot *out);
void pgs_exported_give_back(struct pgs_exported *exported);

/* For the source and its log. */

struct pgs_exported *pgs_exported_new(void);
void pgs_exported_free(struct pgs_exported *exported);

/* Sets the name to the server's text. ERROR_DATA if that is none. */
MUST_CHECK bool pgs_snapshot_name(struct pgs_snapshot *snapshot, const char *name,
                                  struct error *err);

/* Must come before the slot's connection runs its next command. */
MUST_CHECK bool pgs_exported_keep(struct pgs_source *source, const struct pgs_snapshot *snapshot,
                                  struct stop *stop, struct error *err);

/* Ends the snapshot if its time is up, or `now`. Returns whether there still is one. */
bool pgs_exported_expire(struct pgs_exported *exported, bool now);
