/* A parked change is its version, in 8 little-endian bytes, and then its record. */
#include "pipeline/apply.h"

#include "base/mem.h"
#include "pipeline/tables.h"

enum {
    PARKED_CHUNK_BYTES = 1024 * 1024,
};

bool apply_flush_parked(struct session *session, struct error *err)
{
    if (!session->parked.size)
        return true;
    const uint64_t *epochs = (const void *)session->parked_epochs.bytes;
    size_t count = session->parked_epochs.size / sizeof *epochs;
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = tables_by_epoch(session, epochs[i]);
        if (entry)
            entry->parking = false;
    }
    bool ok = session->sink->park(session->conn, epochs, count, buffer_span(&session->parked), err);
    buffer_clear(&session->parked, (size_t)2 * PARKED_CHUNK_BYTES);
    session->parked_epochs.size = 0;
    return ok;
}

static bool park(struct session *session, struct entry *entry, struct span packed, int64_t version,
                 struct error *err)
{
    if (!entry->parking)
        buffer_add(&session->parked_epochs, &entry->table->epoch, sizeof entry->table->epoch);
    entry->parking = true;
    buffer_add_le(&session->parked, (uint64_t)version, 8);
    buffer_add(&session->parked, packed.bytes, packed.size);
    return session->parked.size < PARKED_CHUNK_BYTES || apply_flush_parked(session, err);
}

static bool apply_change(struct session *session, const struct record *record, struct span packed,
                         struct error *err)
{
    struct entry *entry = tables_by_epoch(session, record->epoch);
    if (!entry)
        return true;
    int64_t *version = &session->checkpoint.version;
    *version = *version < session->commit_us ? session->commit_us : *version + 1;
    session->written = true;
    if (entry->table->state == TABLE_COPYING)
        return park(session, entry, packed, *version, err);
    return session->sink->apply(session->conn, entry->table->id, record, *version, err);
}

/* News of a table under a void epoch still means that the source changed it. */
static void apply_notice(struct session *session, const struct record *record)
{
    struct entry *entry = tables_by_epoch(session, record->epoch);
    if (entry && record->kind == RECORD_DROP) {
        tables_drop(session, entry);
        return;
    }
    if (entry)
        tables_copy(session, entry, record->text);
    tables_touch(session, record->name, "it was created or changed at the source");
}

static bool apply_records(struct session *session, struct span records, struct error *err)
{
    for (struct cursor in = {records.bytes, records.size}; in.left;) {
        struct span packed = {in.next, in.left};
        struct record record;
        if (!record_unpack(session->records, &in, &record, err))
            return false;
        packed.size -= in.left;
        switch (record.kind) {
        case RECORD_BEGIN:
            session->commit_us = record.time_us;
            break;
        case RECORD_RECOPY:
        case RECORD_DROP:
        case RECORD_TOUCH:
            apply_notice(session, &record);
            break;
        case RECORD_GAP:
            tables_lose(session, record.text);
            break;
        default:
            if (!apply_change(session, &record, packed, err))
                return false;
        }
    }
    return true;
}

bool apply_segment(struct session *session, struct segment *segment, struct error *err)
{
    struct buffer *records = &segment->records;
    do {
        if (!apply_records(session, buffer_span(records), err) ||
            (segment->spill && !spill_read(segment->spill, records, err)))
            return false;
    } while (segment->spill && records->size);

    struct checkpoint *checkpoint = &session->checkpoint;
    const char *position = buffer_text(&segment->position);
    if (!checkpoint->position || strcmp(checkpoint->position, position) != 0) {
        mem_replace(&checkpoint->position, position);
        session->moved = true;
    }
    if (segment->time_us > checkpoint->source_us)
        checkpoint->source_us = segment->time_us;
    return true;
}

struct replay {
    struct session *session;
    const struct table *table;
};

static bool replay_chunk(void *context, struct span bytes, struct error *err)
{
    const struct replay *replay = context;
    struct session *session = replay->session;
    for (struct cursor in = {bytes.bytes, bytes.size}; in.left;) {
        uint64_t version = 0;
        struct record record;
        if (!cursor_le(&in, 8, &version) || !record_unpack(session->records, &in, &record, err)) {
            error_set(err, ERROR_STALE, "its parked changes are damaged");
            err->table_id = replay->table->id;
            return false;
        }
        if (record.epoch == replay->table->epoch &&
            !session->sink->apply(session->conn, replay->table->id, &record, (int64_t)version, err))
            return false;
    }
    return true;
}

bool apply_parked(struct session *session, const struct table *table, struct error *err)
{
    struct replay replay = {session, table};
    return session->sink->unpark(session->conn, &table->epoch, 1, replay_chunk, &replay, err);
}
