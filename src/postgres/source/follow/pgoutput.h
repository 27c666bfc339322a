/* The messages of pgoutput, protocol version 1, with values as text. No I/O, and no state that
 * outlives a message: matching a row with its Relation message is the caller's job. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    PGS_MAX_COLUMNS = 1664, /* the server's own limit for a tuple */
};

/* Each is its first byte on the wire. */
enum pgs_message_kind {
    PGS_BEGIN = 'B',    /* lsn, time_us, xid */
    PGS_COMMIT = 'C',   /* lsn, end_lsn, time_us */
    PGS_ORIGIN = 'O',   /* lsn: the commit's at the origin. name */
    PGS_RELATION = 'R', /* oid, schema, name, identity, attributes */
    PGS_TYPE = 'Y',     /* oid, schema, name */
    PGS_INSERT = 'I',   /* oid, after */
    PGS_UPDATE = 'U',   /* oid, after; before only if the identity is FULL, changed or toasted */
    PGS_DELETE = 'D',   /* oid, before */
    PGS_TRUNCATE = 'T', /* oids */
    PGS_MESSAGE = 'M',  /* lsn, transactional, name: the prefix. content */
};

enum pgs_datum_kind {
    PGS_DATUM_NULL = 'n',
    PGS_DATUM_UNCHANGED = 'u', /* a toasted value that the log left out */
    PGS_DATUM_TEXT = 't',
};

struct pgs_datum {
    enum pgs_datum_kind kind;
    struct span text; /* empty unless PGS_DATUM_TEXT; no NUL follows */
};

/* One datum for each attribute of the table's last Relation message, if the server is sane. */
struct pgs_tuple {
    const struct pgs_datum *datums; /* NULL if the message has no such row */
    size_t count;
    bool key_only; /* The datums outside the replica identity are NULL, but mean "not logged". */
};

struct pgs_attribute {
    const char *name;
    uint32_t type_oid;
    int32_t typmod;
    bool in_identity; /* true of all under FULL */
};

/* The fields that its kind does not list are zero. Names are not checked to be UTF-8. */
struct pgs_message {
    enum pgs_message_kind kind;
    uint64_t lsn;     /* BEGIN and COMMIT: where the commit record starts */
    uint64_t end_lsn; /* where it ends */
    int64_t time_us;  /* of the commit, since 1970 */
    uint32_t xid;
    uint32_t oid;
    const char *schema; /* "pg_catalog" where the wire has "" */
    const char *name;
    char identity; /* as relreplident: 'd'efault, 'n'othing, 'f'ull or 'i'ndex */
    const struct pgs_attribute *attributes;
    size_t attribute_count;
    struct pgs_tuple before;
    struct pgs_tuple after;
    const uint32_t *oids;
    size_t oid_count;
    bool transactional;
    struct span content;
};

/* Room for a message's arrays. A zeroed struct is ready. Not thread-safe. */
struct pgs_decoder {
    struct buffer before;
    struct buffer after;
    struct buffer list;
};

void pgs_decoder_free(struct pgs_decoder *decoder);

/* Decodes one whole message: what follows the header of an XLogData. It borrows from `bytes` and
 * from the decoder, until the decoder's next call. Anything else is ERROR_DATA. */
MUST_CHECK bool pgs_decode(struct pgs_decoder *decoder, struct span bytes, struct pgs_message *out,
                           struct error *err);
