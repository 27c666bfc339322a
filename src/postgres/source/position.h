/* A place in a PostgreSQL server's WAL. No I/O. */
#pragma once

#include "base/error.h"
#include "model/provenance.h"

/* It covers each transaction whose commit record starts before `lsn`. */
struct pgs_position {
    uint64_t system; /* the cluster's system identifier */
    uint32_t timeline;
    uint64_t lsn;
    /* The log shows DDL only with a later row. All that was committed before this LSN has been
     * looked for in the catalog. */
    uint64_t checked;
};

/* The last transaction that the log has sent before a position. A server that was restored from a
 * disk's snapshot uses the same timeline and LSNs again, but not at the same microseconds. */
struct pgs_anchor {
    uint64_t lsn; /* where its commit record starts; 0 if there is none */
    uint64_t time_us;
};

struct pgs_text {
    char text[112];
};

/* The stored form: SYSTEM:TIMELINE:LSN:CHECKED, and for the log's own also @LSN:TIME, its anchor.
 * Parsing fails with ERROR_DATA. */
struct pgs_text pgs_position_text(const struct pgs_position *position);
MUST_CHECK bool pgs_position_parse(const char *text, struct pgs_position *out, struct error *err);

struct pgs_text pgs_anchored_text(const struct pgs_position *position, struct pgs_anchor anchor);
struct pgs_anchor pgs_anchor_of(const char *text);

/* Whether transaction id `a` was given out before `b`. */
static inline bool pgs_xid_precedes(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

/* A copy's start may end in ~XMAX,XID,..., the cut that its view made through the transactions: it
 * covers neither those listed nor any from XMAX on, even if they commit before its LSN. The first
 * gives the text after the tilde, or NULL. A NULL cut has every transaction. */
const char *pgs_cut_of(const char *text);
bool pgs_cut_has(const char *cut, uint32_t xid);

/* Where a timeline ends, by the text of a later one's history file; 0 if it is not there. */
uint64_t pgs_history_fork(const char *history, uint32_t timeline);

/* As PostgreSQL writes one: 16/B374D848. */
struct pgs_text pgs_lsn_text(uint64_t lsn);
MUST_CHECK bool pgs_lsn_parse(const char *text, uint64_t *out);

/* See source_ops. */
bool pgs_covers(const char *a, const char *b);
bool pgs_is_blank(const char *position);
char *pgs_describe(const char *text);
const struct provenance *pgs_locate(const char *text, struct arena *arena);
