/* The replication slot, as the source's log. */
#pragma once

#include "postgres/source/private.h"

/* See source_ops. */
struct source_log *pgs_log_new(struct source *source, const struct checkpoint *checkpoint,
                               struct listener listener, struct error *err);
void pgs_log_run(struct source_log *log, struct stop *stop, struct error *err);
void pgs_log_stored(struct source_log *log, const char *position);
void pgs_log_free(struct source_log *log);

/* The rest is for copy_begin, on any thread, and never waits for the source. */

/* Asks the listener whether a copy with this schema may begin. */
MUST_CHECK bool pgs_log_propose(const struct source_log *log, struct schema *schema, uint64_t epoch,
                                struct error *err);

/* Has the log follow a table under `epoch`, in every transaction that `start` does not cover.
 * First it moves `start` past all that the log has begun to read. A commit is in the WAL before
 * readers see it, so the caller must then outwait the table's open writers, unless it holds a lock
 * that keeps them out. ERROR_RETRY if the log is not reading start's server. */
MUST_CHECK bool pgs_log_admit(struct source_log *log, struct schema *schema, uint64_t epoch,
                              struct pgs_position *start, struct error *err);

/* The same for a copy that reads the exported snapshot, whose position is `start`. `oids` are the
 * relations that hold the table's rows, which must be in the publication as that snapshot sees it.
 * False, with nothing done, if the log may have passed over a change of one. */
MUST_CHECK bool pgs_log_admit_exported(struct source_log *log, struct schema *schema,
                                       uint64_t epoch, const struct pgs_position *start,
                                       const uint32_t *oids, size_t oid_count);

/* Keeps the log from beginning another transaction, for a second at most. Gives what it has begun.
 * A pgs_log_release must follow. */
struct pgs_position pgs_log_hold(struct source_log *log);
void pgs_log_release(struct source_log *log);

/* Has the log follow a table from a start with a cut, which must have every transaction of the
 * table that `held` covers. False, with nothing done, if the log has gone on from there. */
MUST_CHECK bool pgs_log_admit_cut(struct source_log *log, struct schema *schema, uint64_t epoch,
                                  const struct pgs_position *start, const char *cut,
                                  const struct pgs_position *held);
