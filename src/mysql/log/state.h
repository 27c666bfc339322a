/* The log's state, as the files of this folder share it.
 *
 * Between two commits nothing here changes that a reconnection could not do again: what a
 * transaction does to the registry is noted on the way, and done at its commit. */
#pragma once

#include "mysql/binlog/payload.h"
#include "mysql/ddl/statement.h"
#include "mysql/log/log.h"
#include "mysql/log/registry.h"

/* A table that a copy has handed over, until the log's thread takes it. */
struct admission {
    struct admission *next;
    struct schema *schema;
    uint64_t epoch;
    struct position start;
};

/* A table map of the statement being read. `table` is NULL if its rows are passed over. */
struct mapping {
    uint64_t id;
    struct followed *table;
    struct family *family; /* NULL unless it has heirs */
};

struct savepoint {
    struct savepoint *next;
    const char *name;
    uint64_t mark;
};

/* A table that the transaction has something to say of at its commit. */
struct mention {
    struct mention *next;
    struct followed *table;
};

struct transaction {
    bool open;
    bool has_gtid;
    struct gtid gtid;
    uint64_t start_offset;
    int64_t commit_us;
    bool compound;    /* it has a BEGIN, so it lasts until its end is logged */
    bool ineffective; /* its statement changes nothing */
    bool unbounded;   /* it may have changed tables that it did not name */
    const char *xid;  /* NULL unless it is an XA transaction */
    struct buffer xa_names;
    struct arena arena;
    struct mention *mentions;
    struct mention *written; /* the followed tables that it has rows of */
    struct savepoint *savepoints;
    struct buffer mappings; /* of struct mapping */
};

struct source_log {
    struct mysql_source *source;
    struct listener listener;

    /* The log's thread changes these under the mutex, and other threads read them under it. */
    pthread_mutex_t mutex;
    bool attached;
    bool has_position;
    struct position position;       /* after the last commit */
    struct transaction transaction; /* only `open`, `has_gtid`, `gtid` and `start_offset` */
    struct admission *admissions;

    /* The connection. */
    struct stop *stop;
    struct source_conn *conn;
    struct source_conn *side; /* for questions, opened at need */
    struct binlog_format format;
    char file[POSITION_FILE_BYTES]; /* where the last event ended */
    uint64_t offset;
    uint32_t server_id;   /* on which that event was first logged */
    struct span event;    /* the one being read, as received */
    int64_t awaited_ms;   /* when the wait for it began */
    struct position head; /* the end of the binlog when it was opened */

    bool expects_primary; /* the last dump was ended while one was in sight */
    int64_t behind_since_ms;
    unsigned strikes; /* failures to read on from this position, on a server that is up */
    struct error last_strike;

    int64_t clock_ahead_us; /* of the server's clock over this host's */
    bool unreadable;        /* there were too many */

    struct registry registry;
    struct prepared *prepared;
    struct buffer superseded; /* epochs that an admission ended, until a commit tells of them */
    struct charsets *charsets;
    struct payload *payload;
    struct buffer inflated; /* the body of a compressed event */
    struct arena scratch;   /* for one row or statement */
    struct buffer text;
    struct buffer note;
};

/* transaction.c: where transactions begin and end, and what ends with them. */

/* `gtid` is NULL if the server logged none. */
void transaction_begin(struct source_log *log, const struct gtid *gtid, int64_t commit_us);
MUST_CHECK bool transaction_commit(struct source_log *log, struct error *err);
void transaction_abandon(struct source_log *log);

/* Moves the position to the last event's end, between transactions. */
MUST_CHECK bool transaction_pass(struct source_log *log, int64_t time_us, struct error *err);

/* Whether the table is followed and its copy lacks the open transaction. */
bool transaction_concerns(const struct source_log *log, const struct followed *table);

/* The open transaction changes the table in a way that the log cannot follow. */
void transaction_lose(struct source_log *log, struct followed *table, const char *reason);

/* The same for each followed table of a database, or of all if that is NULL. */
void transaction_lose_all(struct source_log *log, const char *db, const char *reason);

/* changes.c: table maps and rows. */
MUST_CHECK bool changes_map(struct source_log *log, const struct event *event, struct error *err);
MUST_CHECK bool changes_rows(struct source_log *log, const struct event *event, struct error *err);

/* cascades.c: what a parent's rows do to its heirs. */
void cascades_map(struct family *family, const struct table_map *map);

/* Sets *due if the event's rows must go through cascades_tell. `family` may be NULL. */
MUST_CHECK bool cascades_open(struct source_log *log, struct family *family,
                              const struct rows *rows, bool *due, struct error *err);

/* Takes one row, or all the rest if that cannot be read. */
MUST_CHECK bool cascades_tell(struct source_log *log, struct family *family, struct rows *rows,
                              struct error *err);

/* statements.c: query events. */
MUST_CHECK bool statements_read(struct source_log *log, const struct event *event,
                                struct error *err);

/* A name as the server stores it, in the scratch arena. */
const char *statements_stored_name(struct source_log *log, const char *name);

/* savepoints.c: SAVEPOINT; ROLLBACK TO; a return to a mark; a table whose rows come next. */
void savepoints_set(struct source_log *log, const char *name);
void savepoints_return(struct source_log *log, const char *name);
void savepoints_rewind(struct source_log *log, uint64_t mark);
void savepoints_note_write(struct source_log *log, struct followed *table);

/* definitions.c: DDL. */

struct definition {
    const struct statement *statement;
    struct span text;
    const struct dialect *dialect;
    bool failed;         /* it is logged with an error */
    bool uses_temporary; /* it depends on its session, as one on a temporary table does */
};

MUST_CHECK bool definitions_follow(struct source_log *log, const struct definition *definition,
                                   struct error *err);
MUST_CHECK bool definitions_drop_database(struct source_log *log, const char *db,
                                          struct error *err);

/* ancestors.c: what DDL does to the tables below the ones that it names. */

/* Whether it is of a kind that can change a definition. */
bool ancestors_heed(const struct statement *statement);

/* Comes before definitions.c sees the statement, and renames the parents in all foreign keys. */
MUST_CHECK bool ancestors_follow(struct source_log *log, const struct definition *definition,
                                 struct error *err);

/* Comes after it, and gives an altered table the ancestors of its new keys. */
MUST_CHECK bool ancestors_complete(struct source_log *log, const struct statement *statement,
                                   struct error *err);

/* lookahead.c: an ancestor's definition after the last event, from the catalog. NULL if the binlog
 * from there on leaves a doubt. */
struct schema *lookahead_read(struct source_log *log, struct table_name name, struct error *err);

/* xa.c: a table that the open XA transaction writes; its preparation; another one's outcome. */
void xa_note_table(struct source_log *log, struct table_name name);
MUST_CHECK bool xa_prepare(struct source_log *log, struct error *err);
MUST_CHECK bool xa_resolve(struct source_log *log, const char *xid, bool commits,
                           struct error *err);

/* events.c: any event, as received. */
MUST_CHECK bool events_read(struct source_log *log, struct span bytes, struct error *err);

/* attach.c: chooses a server, and leaves log->conn streaming from the position. */
MUST_CHECK bool attach(struct source_log *log, struct error *err);

/* admissions.c: follows the tables that were handed over, or with `discard` forgets them.
 * The caller holds the mutex. */
void admissions_take(struct source_log *log, bool discard);
