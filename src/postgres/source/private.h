/* The PostgreSQL source and its connections, for the files of this folder. */
#pragma once

#include <stdatomic.h>

#include "model/source.h"
#include "postgres/pg.h"
#include "postgres/source/names.h"
#include "postgres/source/position.h"

struct pgs_source {
    struct source base;
    const struct source_options *options;
    struct pg_options pg;
    struct pgs_names names; /* of this stream's slot and publication */
    struct pgs_exported *exported;
    _Atomic uint64_t awaited_lsn; /* the `checked` that this process last asked the log to reach */
    atomic_uint vain_waits;       /* for open writers, since the last that succeeded */
};

struct source_conn {
    struct pgs_source *source;
    struct stop *stop;
    struct pg *pg; /* in a session whose settings fix the text of every value */

    /* Of the server, as the connection opened. */
    int version; /* as server_version_num */
    uint64_t system;
    uint32_t timeline; /* 0 on a standby */
    bool standby;
    char *database;

    /* What a copy keeps between calls, and what frees it as the connection closes. */
    struct pgs_copier *copier;
    void (*free_copier)(struct pgs_copier *copier);
};

/* See source_ops. Closing accepts NULL. */
struct source_conn *pgs_connect(struct source *source, struct stop *stop, struct error *err);
void pgs_close(struct source_conn *conn);
bool pgs_survey(struct source_conn *conn, struct survey *out, struct error *err);
char *pgs_position_now(struct source_conn *conn, struct error *err);

/* A survey that claims another position. */
MUST_CHECK bool pgs_survey_at(struct source_conn *conn, const struct pgs_position *position,
                              struct survey *out, struct error *err);

/* ERROR_SETUP on a standby. */
MUST_CHECK bool pgs_require_primary(const struct source_conn *conn, struct error *err);

/* Gives a session the settings under which values are printed. It is one statement. */
extern const char PGS_SESSION_SQL[];

/* The end of the WAL, which covers every commit so far, flushed or not; `checked` is the same.
 * The log reaches it promptly, once any transaction that the connection has open commits. So ask
 * outside one. */
MUST_CHECK bool pgs_head(struct source_conn *conn, struct pgs_position *out, struct error *err);
