/* Binlog events: framing, checksums, and the small events. Results borrow from the event's
 * bytes. Damaged bytes fail with ERROR_DATA. */
#pragma once

#include "base/arena.h"
#include "mysql/binlog/gtid.h"

enum event_type {
    EVENT_QUERY = 2,
    EVENT_STOP = 3,
    EVENT_ROTATE = 4,
    EVENT_INTVAR = 5,
    EVENT_APPEND_BLOCK = 9,
    EVENT_DELETE_FILE = 11,
    EVENT_RAND = 13,
    EVENT_USER_VAR = 14,
    EVENT_FORMAT = 15,
    EVENT_XID = 16,
    EVENT_BEGIN_LOAD = 17,
    EVENT_EXECUTE_LOAD = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_WRITE_ROWS_V1 = 23,
    EVENT_UPDATE_ROWS_V1 = 24,
    EVENT_DELETE_ROWS_V1 = 25,
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_IGNORABLE = 28,
    EVENT_ROWS_QUERY = 29,
    EVENT_WRITE_ROWS = 30,
    EVENT_UPDATE_ROWS = 31,
    EVENT_DELETE_ROWS = 32,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_PREVIOUS_GTIDS = 35,
    EVENT_TRANSACTION_CONTEXT = 36,
    EVENT_VIEW_CHANGE = 37,
    EVENT_XA_PREPARE = 38,
    EVENT_PARTIAL_UPDATE_ROWS = 39,
    EVENT_PAYLOAD = 40,
    EVENT_HEARTBEAT_V2 = 41,
    EVENT_TAGGED_GTID = 42,
    /* MariaDB's own. */
    EVENT_ANNOTATE_ROWS = 160,
    EVENT_BINLOG_CHECKPOINT = 161,
    EVENT_MARIADB_GTID = 162,
    EVENT_GTID_LIST = 163,
    EVENT_START_ENCRYPTION = 164,
    EVENT_COMPRESSED_QUERY = 165,
    EVENT_COMPRESSED_WRITE_ROWS = 166,
    EVENT_COMPRESSED_UPDATE_ROWS = 167,
    EVENT_COMPRESSED_DELETE_ROWS = 168,
};

enum {
    EVENT_HEADER_BYTES = 19,
    EVENT_MAX_BYTES = (1 << 30) + (1 << 16), /* max_allowed_packet's ceiling, and the framing */
    EVENT_FIRST_OFFSET = 4,                  /* where a file's first event starts */
    EVENT_XID_TEXT_BYTES = 288,
};

enum event_flag {
    EVENT_FLAG_THREAD_SPECIFIC = 0x04,
    EVENT_FLAG_ARTIFICIAL = 0x20,
    EVENT_FLAG_IGNORABLE = 0x80,
};

/* What the last format event said. Before the first, zero it and set `checksums`. */
struct binlog_format {
    bool checksums;
    bool mariadb;
    unsigned server_version; /* 80402 for 8.4.2 */
    uint8_t post_header_sizes[256];
};

struct event {
    uint8_t type;
    uint16_t flags;
    uint32_t time_s;
    uint32_t server_id;
    uint32_t end_offset; /* the low 32 bits; 0 if the event is not in the file as sent */
    struct cursor body;  /* after the header, without the checksum */
};

struct gtid_event {
    bool anonymous;
    struct gtid gtid;
    int64_t commit_us; /* on the server where it began; 0 if the server does not log it */

    /* MariaDB's event also stands for the statement that opens the transaction. */
    bool begins;      /* BEGIN or XA START; otherwise one statement follows */
    bool ineffective; /* that statement is the start or the rollback of a two-phase ALTER */
    char xid[EVENT_XID_TEXT_BYTES]; /* of XA START, as XA COMMIT will spell it; or empty */
};

/* A rotation's or a heartbeat's place. */
struct place_event {
    struct span file;
    uint64_t offset;
};

struct query_event {
    struct span db; /* the session's default database, in UTF-8; may be empty */
    struct span text;
    uint16_t error_code;
    uint64_t sql_mode;
    uint16_t client_collation; /* its charset is that of `text`; 0 if not logged */
    uint16_t connection_collation;
    uint16_t utf8mb4_collation; /* the default one; 0 if not logged */
    struct span time_zone;      /* logged only if the statement used it */
    bool explicit_timestamps_known;
    bool explicit_timestamps; /* explicit_defaults_for_timestamp */
    /* The databases that it wrote to, through triggers and routines too, each with its NUL. */
    bool written_dbs_known;
    struct span written_dbs;
};

/* Checks the size and the checksum. A format event updates `format`. */
MUST_CHECK bool event_parse(struct binlog_format *format, struct span bytes, struct event *out,
                            struct error *err);

/* The size that a header of EVENT_HEADER_BYTES gives for its whole event. */
size_t event_size(const uint8_t *header);

/* EVENT_GTID, EVENT_ANONYMOUS_GTID, EVENT_TAGGED_GTID and EVENT_MARIADB_GTID. */
MUST_CHECK bool event_gtid(const struct event *event, struct gtid_event *out, struct error *err);

/* EVENT_ROTATE, EVENT_HEARTBEAT and EVENT_HEARTBEAT_V2. */
MUST_CHECK bool event_place(const struct event *event, struct place_event *out, struct error *err);

/* EVENT_QUERY and EVENT_EXECUTE_LOAD. */
MUST_CHECK bool event_query(const struct binlog_format *format, const struct event *event,
                            struct query_event *out, struct error *err);
