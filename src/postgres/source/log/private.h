/* What the log's files share. */
#pragma once

#include "base/map.h"
#include "postgres/source/follow/follow.h"
#include "postgres/source/log/log.h"
#include "postgres/source/log/replication.h"
#include "postgres/source/slot.h"

struct pgs_admission {
    struct pgs_admission *next;
    struct schema *schema;
    uint64_t epoch;
    uint64_t start_lsn;
    char *cut; /* or NULL */
};

/* What goes on between transactions. */
struct pgs_watch {
    int64_t round_ms;  /* when the last round was */
    int64_t booked_ms; /* the rounds so far would have taken until then, at their steady pace */
    bool must_look;
    uint64_t looked_lsn; /* where the log was at the last look */
    uint64_t settle_lsn; /* not 0 while that look's findings wait for the log to get there */
    uint64_t probe_lsn;  /* not 0 while the log has yet to reach what was flushed at `probe_us` */
    int64_t probe_us;
};

/* One connection's work. */
struct pgs_reading {
    struct source_conn *conn;
    struct pgs_replication *replication;
    uint32_t publication_oid;
    bool moved; /* to another cluster or timeline */
    bool fresh; /* the slot was just made */
    bool in_transaction;
    uint32_t xid;
    struct pgs_delivery held; /* read, and not yet acted on */
    size_t surveyed;
    struct pgs_watch watch;
};

struct source_log {
    struct pgs_source *source;
    struct listener listener;
    struct pgs_follow *follow;
    struct pgs_decoder decoder;
    struct buffer note;
    struct pgs_position position; /* its LSN is 0 until the stream has a slot */
    struct pgs_anchor anchor;
    struct error fault; /* why the slot cannot be read past `fault_lsn` */
    uint64_t fault_lsn;
    unsigned strikes;
    struct pgs_reading reading;

    pthread_mutex_t mutex;            /* for all below */
    struct pgs_replication *attached; /* or NULL */
    struct pgs_position begun;        /* covers all that the log has begun to read */
    bool has_stored;
    uint64_t stored_lsn;
    struct pgs_admission *admissions; /* oldest first */
    size_t holds;          /* by copies, which keep the next transaction from beginning */
    int64_t held_until_ms; /* at the latest */
    uint64_t exported_lsn; /* of the slot's snapshot while it may serve; else 0 */
    struct map passed;     /* by oid: the relations that have changed since */
    size_t exported_count; /* of the copies that it has served */
    int64_t exported_ms;   /* when it last did */
};

enum {
    /* Damage on the way here passes with a new connection; damage in the WAL does not. */
    PGS_MAX_STRIKES = 3,
};

/* log.c */

/* Ends the listener's transaction at the log's position. */
MUST_CHECK bool pgs_log_commit(struct source_log *log, int64_t time_us, struct error *err);

/* admit.c */

/* Each takes the waiting admissions, and says whether there were any. The first is for the start
 * of a transaction, or 0 between two; the second for a relation whose changes are about to come. */
bool pgs_admissions_take(struct source_log *log, uint64_t commit_lsn);
bool pgs_admissions_pass(struct source_log *log, uint32_t oid);
void pgs_admissions_discard(struct source_log *log);

/* Gives the first copies a moment to take the slot's snapshot, before a change rules that out. */
void pgs_admissions_await_first(struct source_log *log, struct stop *stop);

/* attach.c */

/* Connects, deals with any gap, starts the stream and tells the listener. */
MUST_CHECK bool pgs_log_attach(struct source_log *log, struct stop *stop, struct error *err);

/* resume.c */

/* Streams from the position, where the slot continues. ERROR_GAP if what the slot has before the
 * position is not what the log read there. */
MUST_CHECK bool pgs_log_resume(struct source_log *log, struct pgs_slot *slot, struct error *err);

/* Waits a moment for the slot to be free, and keeps `slot` current. Then ERROR_BUSY. */
MUST_CHECK bool pgs_log_await_slot(struct source_conn *conn, struct pgs_slot *slot,
                                   struct error *err);

/* watch.c */

/* Between transactions. `idle` says that the server has nothing more to send just now. */
MUST_CHECK bool pgs_log_watch(struct source_log *log, bool idle, struct error *err);

/* The server's time, and how far its WAL is flushed after that. */
MUST_CHECK bool pgs_log_probe(struct source_log *log, struct error *err);
