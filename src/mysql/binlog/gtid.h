/* Exact sets of global transaction ids: MySQL's, with many servers, tags and holes, or MariaDB's.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "mysql/binlog/gtid_domains.h"

enum {
    GTID_TAG_BYTES = 33,
};

/* The server numbers transactions from 1 to this. */
#define GTID_MAX_NUMBER ((uint64_t)INT64_MAX - 1)

struct gtid {
    uint8_t uuid[16];
    char tag[GTID_TAG_BYTES]; /* lower case, NUL-padded; empty for none */
    uint64_t number;
    struct domain_gtid mariadb; /* in place of the above, if its number is not 0 */
};

/* A zeroed struct is the empty set. */
struct gtid_set {
    struct gtid_origin *origins;
    size_t origin_count;
    struct gtid_domains domains;
};

/* Reads the next `size` bytes as the id's tag; false if they are not a valid one. */
MUST_CHECK bool gtid_take_tag(struct gtid *gtid, struct cursor *in, size_t size);

/* Appends one id, as the server spells it. */
void gtid_format(const struct gtid *gtid, struct buffer *out);

/* The server's text form. Parsing adds to the set, and fails with ERROR_DATA. Formatting appends,
 * with no white space, and is fast enough to run once a transaction. */
MUST_CHECK bool gtid_set_parse(struct gtid_set *set, const char *text, struct error *err);
void gtid_set_format(const struct gtid_set *set, struct buffer *out);

/* The binary form of COM_BINLOG_DUMP_GTID and of a Previous_gtids event. */
void gtid_set_encode(const struct gtid_set *set, struct buffer *out);
MUST_CHECK bool gtid_set_decode(struct gtid_set *set, struct cursor in, struct error *err);

/* Adds the transaction that a log has next, which ends its domain whatever its number. */
void gtid_set_advance(struct gtid_set *set, const struct gtid *gtid);

void gtid_set_add(struct gtid_set *set, const struct gtid *gtid);
void gtid_set_add_all(struct gtid_set *set, const struct gtid_set *more);
bool gtid_set_has(const struct gtid_set *set, const struct gtid *gtid);
bool gtid_set_has_all(const struct gtid_set *set, const struct gtid_set *part);
void gtid_set_free(struct gtid_set *set);
