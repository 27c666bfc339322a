/* Where a transaction, or a copy's start, is in the source's log. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* No string is NULL. */
struct provenance {
    const char *system;      /* "mysql", "mariadb", "postgresql" */
    const char *position;    /* as people know it: the LSN, the GTID, else FILE:OFFSET */
    const char *transaction; /* the source's own name for it, as its GTID or xid; or empty */
    const char *file;        /* or empty */
    uint64_t offset;
    uint64_t server_id;
};

/* The note of a RECORD_PROVENANCE. What is unpacked borrows from the bytes. */
void provenance_pack(const struct provenance *provenance, struct buffer *out);
MUST_CHECK bool provenance_unpack(struct span bytes, struct provenance *out);

/* The transaction's number, if its name is one; else 0. */
uint32_t provenance_xid(const struct provenance *provenance);

struct provenance *provenance_copy(struct arena *arena, const struct provenance *provenance);
