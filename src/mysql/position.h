/* A place in a MySQL server's history. No I/O.
 *
 * The GTID set, when there is one, says which transactions are covered, on any server. The file
 * and offset say so on one server. The anchor is one event at or before the offset: a reset or
 * restored binlog uses the same GTIDs and offsets again, but not the same bytes.
 *
 * MariaDB's GTIDs need not rise, so there the file and offset decide wherever they apply. */
#pragma once

#include "base/buffer.h"
#include "mysql/binlog/gtid.h"

enum {
    POSITION_FILE_BYTES = 512,
    POSITION_SERVER_BYTES = 128,
};

struct anchor {
    char file[POSITION_FILE_BYTES]; /* empty if there is no anchor */
    uint64_t offset;                /* where the event starts */
    uint64_t hash;                  /* position_hash_event of it */
};

/* A zeroed struct is empty. */
struct position {
    bool has_gtids;
    struct gtid_set gtids;
    char server[POSITION_SERVER_BYTES]; /* server_info.identity */
    char file[POSITION_FILE_BYTES];
    uint64_t offset;
    struct anchor anchor;
};

/* The stored text form. Parsing fills an empty position, and fails with ERROR_DATA. Formatting
 * runs once a transaction, and appends. */
MUST_CHECK bool position_parse(const char *text, struct position *out, struct error *err);
void position_format(const struct position *position, struct buffer *out);

/* `to` is freed first. */
void position_copy(struct position *to, const struct position *from);
void position_free(struct position *position);

/* By GTIDs if both have them, and by file and offset if both are on one server: true when at
 * least one test applies and all that apply pass. MariaDB's GTIDs count only across servers. */
bool position_covers(const struct position *a, const struct position *b);

/* Orders places in one server's binlog, by the files' numbers; like strcmp. */
int position_compare_places(const char *file_a, uint64_t offset_a, const char *file_b,
                            uint64_t offset_b);

/* Of an event as a dump sends it, which must not be a format event, since a dump alters those.
 * It reads only the ends of a large event, and is part of the stored form. */
uint64_t position_hash_event(struct span event);
