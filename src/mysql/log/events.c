#include "base/clock.h"
#include "mysql/binlog/inflate.h"
#include "mysql/log/state.h"

enum {
    FRESH_AFTER_MS = 100,
    FRESH_WITHIN_MS = 2000,
};

/* A heartbeat carries no time. One that was there at once has lain in the socket for who knows how
 * long, and so may one that took much more than its second. */
static bool is_fresh(const struct source_log *log)
{
    int64_t waited_ms = clock_coarse_ms() - log->awaited_ms;
    return waited_ms >= FRESH_AFTER_MS && waited_ms <= FRESH_WITHIN_MS;
}

/* An event's header has only the low half of its offset, and a file can pass 4 GB. */
static uint64_t widen(uint64_t from, uint32_t low)
{
    return from + (uint32_t)(low - (uint32_t)from);
}

static bool read_place(struct source_log *log, const struct event *event, struct error *err)
{
    struct place_event place;
    if (!event_place(event, &place, err))
        return false;
    if (place.file.size >= sizeof log->file)
        return error_set(err, ERROR_DATA, "a binlog file's name is too long");
    bool same_file = strlen(log->file) == place.file.size &&
                     memcmp(log->file, place.file.bytes, place.file.size) == 0;
    memcpy(log->file, place.file.bytes, place.file.size);
    log->file[place.file.size] = '\0';
    bool narrow = event->type == EVENT_HEARTBEAT && same_file && log->offset > UINT32_MAX / 2;
    log->offset = narrow ? widen(log->offset, (uint32_t)place.offset) : place.offset;
    if (event->type == EVENT_ROTATE)
        return transaction_pass(log, 0, err);

    bool fresh = is_fresh(log);
    if (log->side)
        conn_close(log->side);
    log->side = NULL;
    /* A heartbeat also stands for events that a dump by GTID leaves out, on its way to the end. */
    bool idle =
        position_compare_places(log->file, log->offset, log->head.file, log->head.offset) >= 0;
    if (idle)
        log->strikes = 0;
    int64_t now_us = clock_wall_us() + log->clock_ahead_us;
    return transaction_pass(log, idle && fresh ? now_us : 0, err);
}

/* GTIDs were turned on, which starts a file: from here on the position can carry them. */
static bool adopt_gtids(struct source_log *log, const struct event *event, struct error *err)
{
    struct position *position = &log->position;
    if (position->has_gtids || !client_server(log->conn->client)->gtids)
        return true;
    pthread_mutex_lock(&log->mutex);
    position->has_gtids = gtid_set_decode(&position->gtids, event->body, err);
    pthread_mutex_unlock(&log->mutex);
    return position->has_gtids;
}

static bool begin(struct source_log *log, const struct event *event, struct error *err)
{
    struct gtid_event gtid;
    if (!event_gtid(event, &gtid, err))
        return false;
    if (log->transaction.open)
        return error_set(err, ERROR_DATA, "a transaction in the binlog has no end");
    transaction_begin(log, gtid.anonymous ? NULL : &gtid.gtid,
                      gtid.commit_us ? gtid.commit_us : (int64_t)event->time_s * 1000000);
    log->transaction.compound = gtid.begins;
    log->transaction.ineffective = gtid.ineffective;
    if (gtid.xid[0])
        log->transaction.xid = arena_strdup(&log->transaction.arena, gtid.xid);
    return true;
}

static bool prepare(struct source_log *log, const struct event *event, struct error *err)
{
    struct cursor body = event->body;
    uint8_t one_phase = 0;
    if (!cursor_byte(&body, &one_phase) || !log->transaction.xid)
        return error_set(err, ERROR_DATA, "an XA PREPARE event is damaged or has no XA START");
    return (one_phase || xa_prepare(log, err)) && transaction_commit(log, err);
}

/* An event that belongs to a transaction, perhaps from inside a compressed one. */
static bool read_part(struct source_log *log, const struct event *event, struct error *err)
{
    if (!log->transaction.open)
        transaction_begin(log, NULL, (int64_t)event->time_s * 1000000);
    if (rows_is_event(event->type))
        return changes_rows(log, event, err);
    switch (event->type) {
    case EVENT_TABLE_MAP:
        return changes_map(log, event, err);
    case EVENT_QUERY:
    case EVENT_EXECUTE_LOAD:
        if (log->transaction.ineffective)
            return transaction_commit(log, err);
        return statements_read(log, event, err);
    case EVENT_XID:
        return transaction_commit(log, err);
    case EVENT_XA_PREPARE:
        return prepare(log, event, err);
    case EVENT_INCIDENT:
        transaction_lose_all(log, NULL, "the server logged an incident: it lost some events");
        return transaction_commit(log, err);
    case EVENT_INTVAR:
    case EVENT_RAND:
    case EVENT_USER_VAR:
    case EVENT_BEGIN_LOAD:
    case EVENT_APPEND_BLOCK:
    case EVENT_DELETE_FILE:
    case EVENT_IGNORABLE:
    case EVENT_ROWS_QUERY:
    case EVENT_ANNOTATE_ROWS:
    case EVENT_TRANSACTION_CONTEXT:
    case EVENT_VIEW_CHANGE:
        return true;
    default:
        return (event->flags & EVENT_FLAG_IGNORABLE) ||
               error_set(err, ERROR_DATA, "the binlog has an event of unknown type %u",
                         event->type);
    }
}

static bool read_payload(struct source_log *log, const struct event *event, struct error *err)
{
    if (!payload_open(log->payload, event, err))
        return false;
    for (;;) {
        struct event inner;
        bool done = false;
        if (!payload_next(log->payload, &inner, &done, err))
            return false;
        if (done)
            return true;
        if (!read_part(log, &inner, err))
            return false;
    }
}

bool events_read(struct source_log *log, struct span bytes, struct error *err)
{
    struct event event;
    if (!event_parse(&log->format, bytes, &event, err))
        return false;
    if (event.type == EVENT_ROTATE || event.type == EVENT_HEARTBEAT ||
        event.type == EVENT_HEARTBEAT_V2)
        return read_place(log, &event, err);
    if (event.type == EVENT_START_ENCRYPTION) /* is sent even when the dump starts after it */
        return true;
    if (inflate_is_event(event.type) && !inflate_event(&log->format, &event, &log->inflated, err))
        return false;
    log->event = bytes;
    log->server_id = event.server_id;
    if (event.end_offset)
        log->offset = widen(log->offset, event.end_offset);
    switch (event.type) {
    case EVENT_PREVIOUS_GTIDS:
        return adopt_gtids(log, &event, err) && transaction_pass(log, 0, err);
    case EVENT_FORMAT:
    case EVENT_STOP:
    case EVENT_GTID_LIST:
    case EVENT_BINLOG_CHECKPOINT:
        return transaction_pass(log, 0, err);
    case EVENT_GTID:
    case EVENT_ANONYMOUS_GTID:
    case EVENT_TAGGED_GTID:
    case EVENT_MARIADB_GTID:
        return begin(log, &event, err);
    case EVENT_PAYLOAD:
        return read_payload(log, &event, err);
    default:
        if (!log->transaction.open && (event.flags & EVENT_FLAG_IGNORABLE))
            return transaction_pass(log, 0, err);
        return read_part(log, &event, err);
    }
}
