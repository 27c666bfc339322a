/* A connection's insides, for the files that implement pg.h. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "postgres/link.h"

struct pg {
    struct pg_link link;
    int ticket;
    size_t unflushed_bytes;
    bool broken;          /* libpq refused to queue something */
    struct buffer queued; /* a uint32_t table id for each result to come */
    struct map prepared;  /* SQL to statement name */
    uint64_t prepared_count;
    struct arena scratch;
    uint32_t copy_table_id;
    char sqlstate[6];
    struct buffer failed_relation;
};

bool pg_flush(struct pg *pg);

/* Fills `err` for a failed statement, or with NULL for a lost connection. Returns false. */
bool pg_fail(struct pg *pg, const PGresult *result, uint32_t table_id, struct error *err);
