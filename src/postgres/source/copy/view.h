/* A view: a transaction that reads one table as it was at one instant. It keeps DDL off the table,
 * so a sentry watches it from any pgs_view_open* call until pgs_view_close, which must follow even
 * a failure.
 *
 * Opening fails with ERROR_BUSY if a lock is not granted promptly, and with ERROR_STALE unless the
 * table still has its name and columns. */
#pragma once

#include "postgres/source/catalog/table.h"
#include "postgres/source/private.h"

/* As it is now. `head`, unless NULL, gets a position that covers all that the view shows. The log
 * reaches it promptly only after a later pgs_head. */
MUST_CHECK bool pgs_view_open(struct source_conn *conn, const struct pgs_table *table,
                              struct pgs_position *head, struct error *err);

/* The same, but the table's writers wait until pgs_view_admit_writers, and `head` covers none of
 * its changes that the view does not show. ERROR_TABLE if this role may not lock it so. */
MUST_CHECK bool pgs_view_open_exact(struct source_conn *conn, const struct pgs_table *table,
                                    struct pgs_position *head, struct error *err);
MUST_CHECK bool pgs_view_admit_writers(struct source_conn *conn, struct error *err);

/* The open view's cut; see position.h. The caller frees it. */
char *pgs_view_cut(struct source_conn *conn, struct error *err);

/* As an exported snapshot shows it. If that has ended, or DDL has touched the table since, no view
 * is open and *opened is false. */
MUST_CHECK bool pgs_view_open_past(struct source_conn *conn, const struct pgs_table *table,
                                   const char *snapshot, bool *opened, struct error *err);

/* Gets each line of a query's result in COPY's text format, and ends the transaction as soon as the
 * server has sent the last. `by_index` rules out a scan of the whole table. */
MUST_CHECK bool pgs_view_read(struct source_conn *conn, const char *query, bool by_index,
                              pg_line_consumer *consume, void *context, struct error *err);

/* pg_fetch of one statement whose failure is the table's: ERROR_BUSY, ERROR_STALE or ERROR_TABLE.
 */
PGresult *pgs_view_fetch(struct source_conn *conn, const char *sql, struct pg_params params,
                         struct error *err);

/* Passes on the outcome of the work in the view. After a failure the transaction is left as it is,
 * for the connection's end or a pg_rollback. */
MUST_CHECK bool pgs_view_close(struct source_conn *conn, bool ok, struct error *err);

/* Adds the text of an array. */
void pgs_add_leaf_oids(struct buffer *out, const struct pgs_table *table);
