/* The queries that cut one table into ranges and read its rows as text, for copies and audits. */
#pragma once

#include "postgres/source/copy/key_order.h"
#include "postgres/source/copy/view.h"

struct pgs_scan {
    struct arena arena;
    struct pgs_table *table;
    struct pgs_key_order order;
    uint64_t rows;      /* an estimate, which may be 0 */
    uint64_t row_bytes; /* another, which is not */
    struct buffer query;
};

/* Takes the table over. No I/O. */
struct pgs_scan *pgs_scan_new(struct pgs_table *table);

/* Accepts NULL. */
void pgs_scan_free(struct pgs_scan *scan);

/* The rest needs an open view. This finds the order and the estimates. */
MUST_CHECK bool pgs_scan_survey(struct pgs_scan *scan, struct source_conn *conn, struct error *err);

/* The bound `rows` rows above `lower`, for the caller to free, or NULL if fewer remain. It ends the
 * view's transaction. */
MUST_CHECK bool pgs_scan_split(struct pgs_scan *scan, struct source_conn *conn, const char *lower,
                               uint64_t rows, char **upper, struct error *err);

/* Starts the query for every column anew. The caller adds a WHERE clause from key_order.h. */
struct buffer *pgs_scan_select(struct pgs_scan *scan);

/* Runs it, as pgs_view_read does. */
MUST_CHECK bool pgs_scan_read(struct pgs_scan *scan, struct source_conn *conn, bool by_index,
                              text_consumer *consume, void *context, struct error *err);
