/* The lineages that a transaction changes. They take effect together at its commit, since one
 * statement can swap two tables. A zeroed struct has none. For the log's thread. */
#pragma once

#include "shape/ledger.h"

struct renames {
    struct arena arena;
    struct buffer notes;
};

/* The name's lineage as of this epoch. It replaces an earlier note of the name. */
void renames_note(struct renames *renames, struct table_name name, uint64_t epoch,
                  struct span lineage);

/* A table takes its rules along to its columns' new names, and to its own if that is another.
 * The rules of that name stand too. */
void renames_note_move(struct renames *renames, struct ledger *ledger,
                       const struct shape_options *options, struct table_name from,
                       struct table_name to, struct column_renames columns);

/* Announces the tables that came during a gap, and notes that they did. */
MUST_CHECK bool renames_note_gap(struct renames *renames, struct ledger *ledger,
                                 const struct survey *survey, struct listener listener,
                                 struct error *err);

/* Gives the notes to the ledger and to the listener, and forgets them. */
MUST_CHECK bool renames_tell(struct renames *renames, struct ledger *ledger,
                             struct listener listener, struct error *err);

void renames_free(struct renames *renames);
