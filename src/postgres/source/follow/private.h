/* What the follow*.c files share. */
#pragma once

#include "base/map.h"
#include "postgres/source/catalog/catalog.h"
#include "postgres/source/follow/compare.h"
#include "postgres/source/follow/follow.h"
#include "postgres/source/follow/generated.h"

/* Which transactions a read of the catalog has seen. Zeroed, none. */
struct pgs_sight {
    bool taken;
    uint32_t xmax;
    struct buffer running; /* of uint32_t */
};

/* One for each table at the source, wanted or not. */
struct pgs_tracked {
    uint32_t oid;
    char *db;
    char *name;
    bool wanted;
    uint64_t stamp; /* the listing's, when all its news had been told; or 0 */

    uint64_t epoch; /* 0 unless it is followed */
    uint64_t start_lsn;
    char *cut;        /* of its start, or NULL */
    uint64_t changed; /* the generation in which `epoch` or `table` last did */
    /* At the log's position. While it is not followed the last one known, or NULL. */
    struct pgs_table *table;

    /* What the catalog last said, where that differs from `table`. */
    struct pgs_table *ahead;
    struct pgs_verdict verdict; /* on the way there */
    uint32_t truncated_by;      /* the last transaction to do so, or 0 */
    bool gone;
    struct pgs_sight sight; /* of a read since the last look */

    bool unlooked; /* admitted since the last look */
    bool pending;  /* the last look found news of it */
};

/* The last Relation message of a leaf, and how its rows are read. */
struct pgs_relation {
    struct arena arena;
    struct pgs_message message;
    uint64_t generation;         /* the follower's, when the rest was set */
    struct pgs_tracked *tracked; /* NULL if its rows are not wanted */
    bool bound;
    size_t *places; /* the column of each attribute */
    uint8_t *uses;  /* the enum column_use of each column */
    bool *keeps;    /* whether before images have the column */
    bool filtered;  /* some column is COLUMN_COMPARED */
    bool generates;
    bool has_enums;
};

struct pgs_follow {
    struct pgs_follow_options options;
    struct pg *pg;
    bool nulls_defaults; /* see pgs_probe_server */
    bool raw_text;       /* the server has not checked that the log's text is UTF-8 */
    struct pgs_generator *generator;
    struct arena scratch; /* for one row or one ALTER */

    struct map tracked;   /* by oid */
    struct map by_leaf;   /* the followed ones, by the oid of each leaf */
    struct map relations; /* by oid */
    uint64_t generation;  /* rises when any relation may have to be bound anew */
    bool seeded;

    /* The open transaction. */
    uint64_t lsn;
    uint32_t xid;
    bool xid_visible;

    /* Of struct notice. Those that were told are owed again if the transaction is given up. */
    struct buffer owed;
    struct buffer told;

    /* The last look. */
    struct pgs_sight sight;
    bool must_list;
    uint64_t fingerprint;
    struct arena listing_arena;
    struct pgs_listing listing;
};

/* tables.c: the registry. */

struct table_name pgs_tracked_name(const struct pgs_tracked *tracked);
struct pgs_tracked *pgs_tracked_find(const struct pgs_follow *follow, uint32_t oid);
struct pgs_tracked *pgs_tracked_add(struct pgs_follow *follow, uint32_t oid,
                                    struct table_name name);
void pgs_tracked_remove(struct pgs_follow *follow, struct pgs_tracked *tracked);
void pgs_tracked_clear(struct pgs_follow *follow);

/* Another wanted table that has the name, a followed one if there is any; or NULL. */
struct pgs_tracked *pgs_tracked_namesake(const struct pgs_follow *follow, uint32_t oid,
                                         struct table_name name);

/* Takes the table over, and follows it under the epoch unless that is 0. */
void pgs_tracked_set(struct pgs_follow *follow, struct pgs_tracked *tracked,
                     struct pgs_table *table, uint64_t epoch);
void pgs_tracked_drop_ahead(struct pgs_tracked *tracked);

/* Tells the listener what `to` renames or drops, if anything. `to` may be NULL. */
void pgs_tracked_rename(struct pgs_follow *follow, struct pgs_tracked *tracked,
                        const struct pgs_table *to, struct table_name name);

/* notices.c: what the listener is told of tables. */

void pgs_notice_touch(struct pgs_follow *follow, struct table_name name);

/* Ends the following, with a RECORD_RECOPY, RECORD_DROP or RECORD_SUPERSEDED. */
void pgs_notice_end(struct pgs_follow *follow, struct pgs_tracked *tracked, enum record_kind kind,
                    const char *reason);

/* Has the table copied as the catalog has it, under whatever name. */
void pgs_notice_lose(struct pgs_follow *follow, struct pgs_tracked *tracked, const char *reason);

/* Goes on with `table`, which it takes over: tracked->ahead, or a stage on the way there. */
MUST_CHECK bool pgs_notice_alter(struct pgs_follow *follow, struct pgs_tracked *tracked,
                                 struct pgs_table *table, struct error *err);

/* Tells what is owed, and all that the generator holds back. */
MUST_CHECK bool pgs_notices_flush(struct pgs_follow *follow, struct error *err);

void pgs_notices_owe_again(struct pgs_follow *follow);
void pgs_notices_clear(struct buffer *notices);

/* probe.c: questions to the server. */

/* Sets `raw_text`, and `nulls_defaults`: before 15.6 and 16.2, an old row that is older than one of
 * its columns is logged with NULL there, and not with the default that it really has. */
MUST_CHECK bool pgs_probe_server(struct pgs_follow *follow, struct error *err);

MUST_CHECK bool pgs_sight_take(struct pg *pg, struct pgs_sight *sight, struct error *err);
bool pgs_sight_has(const struct pgs_sight *sight, uint32_t xid);

/* A commit is in the log a little before other sessions see it, or much before while it waits for
 * a standby. This waits a bounded time for the open transaction's. With an `oid`, it does so only
 * if that transaction may have changed the relation's definition. */
MUST_CHECK bool pgs_probe_await(struct pgs_follow *follow, uint32_t oid, bool *seen,
                                struct error *err);

/* Sets `verdict`, for a followed table with an `ahead`. */
MUST_CHECK bool pgs_probe_verdict(struct pgs_follow *follow, struct pgs_tracked *tracked,
                                  struct error *err);

/* Sets `ahead`, `verdict` and `gone`. */
MUST_CHECK bool pgs_probe_table(struct pgs_follow *follow, struct pgs_tracked *tracked,
                                struct error *err);

/* The followed table above a partition, or NULL. */
MUST_CHECK bool pgs_probe_root(struct pgs_follow *follow, uint32_t oid, struct pgs_tracked **root,
                               struct error *err);

/* Whether some table has the name now. */
MUST_CHECK bool pgs_probe_name(struct pgs_follow *follow, struct table_name name, bool *taken,
                               struct error *err);

enum pgs_found {
    PGS_FOUND_NONE,
    PGS_FOUND_LATER, /* as a later transaction left it */
    PGS_FOUND_EXACT,
};

/* Reads the `wanted` columns of the row that has this one's key, into the scratch arena. */
MUST_CHECK bool pgs_probe_row(struct pgs_follow *follow, const struct pgs_relation *relation,
                              const bool *wanted, struct pgs_datum *row, enum pgs_found *found,
                              struct error *err);

/* bind.c: from a leaf's oid to its table. */

void pgs_relations_note(struct pgs_follow *follow, const struct pgs_message *message);
void pgs_relations_clear(struct pgs_follow *follow);

/* Brings the table to the definition that the leaf's Relation message shows. *out is NULL if the
 * open transaction's changes to the leaf are not wanted. */
MUST_CHECK bool pgs_relations_bind(struct pgs_follow *follow, uint32_t oid,
                                   struct pgs_relation **out, struct error *err);

/* Has the next bind read the table's definition again. */
void pgs_relations_doubt(struct pgs_follow *follow, struct pgs_relation *relation);

/* rows.c */

MUST_CHECK bool pgs_rows_change(struct pgs_follow *follow, const struct pgs_message *message,
                                struct error *err);
MUST_CHECK bool pgs_rows_truncate(struct pgs_follow *follow, const struct pgs_message *message,
                                  struct error *err);
