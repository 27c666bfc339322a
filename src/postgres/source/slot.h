/* A replication slot, as pg_replication_slots shows it. Both calls take an ordinary connection. */
#pragma once

#include "postgres/pg.h"

struct pgs_slot {
    bool exists;
    bool fits;              /* it is a logical slot of this database, for pgoutput */
    char database[64];      /* "" for a physical one */
    bool lost;              /* the server has invalidated it, or removed WAL that it needs */
    bool unreserved;        /* the server's next checkpoint may do so */
    int64_t active_pid;     /* or 0 */
    bool agent_active;      /* that process serves a tailrace agent */
    uint64_t confirmed_lsn; /* 0 while it is being made */
    int64_t retained_bytes; /* of WAL; -1 if it keeps none */
    int64_t safe_bytes;     /* more WAL than this may lose it; -1 with no limit */
};

MUST_CHECK bool pgs_slot_look(struct pg *pg, const char *name, struct pgs_slot *out,
                              struct error *err);

/* It is no failure if the slot is gone, but ERROR_BUSY if a process is using it. */
MUST_CHECK bool pgs_slot_drop(struct pg *pg, const char *name, struct error *err);
