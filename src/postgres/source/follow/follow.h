/* Turns pgoutput's messages into the listener's records, and keeps each followed table's definition
 * in step with them. It never commits or rewinds: the log does. All is for the log's thread.
 *
 * The log says nothing of DDL, so the catalog is compared with what is followed, in two steps:
 *
 *     pgs_follow_look    reads the catalog, which is ahead of the log;
 *     pgs_follow_settle  tells what differed, once the log has got to where the catalog was. */
#pragma once

#include "model/source.h"
#include "postgres/pg.h"
#include "postgres/source/follow/pgoutput.h"

/* The pointers are borrowed. */
struct pgs_follow_options {
    const struct filter *filter;
    const char *publication;
    const char *stream;
    struct listener listener;
};

struct pgs_follow;

/* Follows the checkpoint's tables that have a schema. Keeps nothing of the checkpoint. No I/O. */
struct pgs_follow *pgs_follow_new(const struct pgs_follow_options *options,
                                  const struct checkpoint *checkpoint, struct error *err);
void pgs_follow_free(struct pgs_follow *follow);

/* Starts a connection's work. `pg` is an ordinary session with the log's server, outside any
 * transaction, and is borrowed until pgs_follow_detach. Call it before taking the survey. */
MUST_CHECK bool pgs_follow_attach(struct pgs_follow *follow, struct pg *pg, struct error *err);

/* Ends it, attached or not. What was told since the last pgs_follow_committed counts as lost. */
void pgs_follow_detach(struct pgs_follow *follow);

/* After a RECORD_GAP: no table is followed. */
void pgs_follow_forget(struct pgs_follow *follow);

/* Follows a table under `epoch`, in each transaction whose commit record starts at `start_lsn` or
 * later, or that the start's cut lacks. It holds a reference to the schema. */
void pgs_follow_admit(struct pgs_follow *follow, struct schema *schema, uint64_t epoch,
                      uint64_t start_lsn, const char *cut);

/* Takes every message, PGS_BEGIN and PGS_COMMIT too. */
MUST_CHECK bool pgs_follow_message(struct pgs_follow *follow, const struct pgs_message *message,
                                   struct error *err);

/* After each of the listener's commits. */
void pgs_follow_committed(struct pgs_follow *follow);

/* Only between transactions. It tells the listener nothing, and is cheap if nothing has changed.
 * Unless *differs, all that was committed before the call is accounted for. */
MUST_CHECK bool pgs_follow_look(struct pgs_follow *follow, bool *differs, struct error *err);

/* After a look that differed, and before the next: once the log has been read up to a position
 * that was taken after that look. Only between transactions, and a commit must follow. If
 * *complete, all that was committed before that look is accounted for; else look again at once. */
MUST_CHECK bool pgs_follow_settle(struct pgs_follow *follow, bool *complete, struct error *err);
