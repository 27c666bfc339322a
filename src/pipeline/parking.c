/* A table's parked change is its stamp, and then its record. With a journal, a transaction's first
 * change in each chunk comes after its RECORD_PROVENANCE, in the same form. A prepared
 * transaction's change is the record alone, as versions are given at the commit. */
#include "pipeline/parking.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/mem.h"
#include "pipeline/cascade.h"
#include "pipeline/events.h"
#include "pipeline/tables.h"

enum {
    CHUNK_BYTES = 1024 * 1024,
    PREPARED_CHUNK_BYTES = 64 * 1024, /* many can be open at once */
};

static bool flush_tables(struct session *session, struct error *err)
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
    buffer_clear(&session->parked, (size_t)2 * CHUNK_BYTES);
    session->parked_epochs.size = 0;
    session->provenance_parked = false;
    return ok;
}

static bool flush_prepared(struct session *session, struct prepared *prepared, struct error *err)
{
    if (!prepared->changes.size)
        return true;
    bool ok = session->sink->park(session->conn, &prepared->epoch, 1,
                                  buffer_span(&prepared->changes), err);
    buffer_free(&prepared->changes);
    prepared->parked = true;
    return ok;
}

bool parking_flush(struct session *session, struct error *err)
{
    for (struct prepared *next = session->checkpoint.prepared; next; next = next->next)
        if (!flush_prepared(session, next, err))
            return false;
    return flush_tables(session, err);
}

bool parking_add(struct session *session, struct entry *const *entries, size_t count,
                 struct span packed, struct stamp stamp, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!entries[i]->parking)
            buffer_add(&session->parked_epochs, &entries[i]->table->epoch, sizeof(uint64_t));
        entries[i]->parking = true;
    }
    if (session->provenance.size && !session->provenance_parked) {
        stamp_pack(stamp, &session->parked);
        buffer_add(&session->parked, session->provenance.bytes, session->provenance.size);
        session->provenance_parked = true;
    }
    stamp_pack(stamp, &session->parked);
    buffer_add(&session->parked, packed.bytes, packed.size);
    return session->parked.size < CHUNK_BYTES || flush_tables(session, err);
}

bool parking_add_prepared(struct session *session, struct prepared *prepared, struct span packed,
                          struct error *err)
{
    buffer_add(&prepared->changes, packed.bytes, packed.size);
    return prepared->changes.size < PREPARED_CHUNK_BYTES || flush_prepared(session, prepared, err);
}

struct replay {
    struct session *session;
    struct entry *const *entries;
    size_t count;
    bool any;
    int64_t merged; /* not 0: the transaction that all further changes count as part of */
};

/* Whether it keeps history, and its copy may already show some of its parked changes. */
static bool is_in_doubt(const struct table *table)
{
    const struct copy *copy = &table->copy;
    return !copy->parked_only && copy->schema->presentation.mode == MODE_HISTORY &&
           strcmp(copy->start, copy->end) != 0;
}

/* A partial change over a row from later on would make a state that never was. The rows are only
 * sure to be right again after the last change. */
static bool replay_record(struct replay *replay, const struct table *table,
                          const struct record *record, struct stamp stamp, struct error *err)
{
    struct session *session = replay->session;
    replay->any = true;
    if (!replay->merged && record->kind == RECORD_UPDATE && is_in_doubt(table) &&
        value_any_absent(record->after, record->value_count))
        replay->merged = stamp.transaction;
    if (replay->merged)
        stamp.transaction = replay->merged;
    return cascade_is_record(record)
               ? cascade_perform(session, record, stamp, err)
               : session->sink->apply(session->conn, table->id, record, stamp, err);
}

/* A chunk may hold other tables' changes, and this one's from before an earlier publication. */
static const struct entry *owner_of(const struct replay *replay, uint64_t epoch, int64_t version)
{
    for (size_t i = 0; i < replay->count; i++) {
        const struct table *table = replay->entries[i]->table;
        if (table->epoch == epoch && version > table->copy.version)
            return replay->entries[i];
    }
    return NULL;
}

static bool replay_parked(void *context, const struct record *record, struct span packed,
                          struct stamp stamp, struct error *err)
{
    struct replay *replay = context;
    struct session *session = replay->session;
    if (record->kind == RECORD_PROVENANCE)
        return !session->scribe || events_cite(session, record, err);
    const struct entry *entry = owner_of(replay, record->epoch, stamp.version);
    if (!entry)
        return true;
    uint32_t id = entry->table->id;
    if (session->scribe && !cascade_is_record(record)) {
        if (!events_change(session, events_schema(session, id), record, packed, stamp, err))
            return false;
        if (record->kind == RECORD_ALTER)
            events_set_schema(session, id, record->schema);
    }
    return replay_record(replay, entry->table, record, stamp, err);
}

struct reading {
    struct session *session;
    uint32_t table_id; /* to blame for damage */
    parked_visitor *visit;
    void *context;
};

static bool read_chunk(void *context, struct span bytes, struct error *err)
{
    const struct reading *reading = context;
    struct session *session = reading->session;
    for (struct cursor in = {bytes.bytes, bytes.size}; in.left;) {
        struct stamp stamp;
        struct record record;
        bool stamped = stamp_unpack(&in, &stamp);
        struct span packed = {in.next, in.left};
        if (!stamped || !record_unpack(session->records, &in, &record, err)) {
            error_set(err, ERROR_STALE, "its parked changes are damaged");
            err->table_id = reading->table_id;
            return false;
        }
        packed.size -= in.left;
        if (!reading->visit(reading->context, &record, packed, stamp, err))
            return false;
    }
    return (!session->scribe || events_cite(session, NULL, err)) && fault_pass(FAULT_UNPARK, err);
}

bool parking_read(struct session *session, const struct table *table, parked_visitor *visit,
                  void *context, struct error *err)
{
    struct reading reading = {session, table->id, visit, context};
    return session->sink->unpark(session->conn, &table->epoch, 1, read_chunk, &reading, err);
}

bool parking_replay(struct session *session, struct entry *const *entries, size_t count,
                    struct error *err)
{
    struct replay replay = {.session = session, .entries = entries, .count = count};
    struct reading reading = {session, entries[0]->table->id, replay_parked, &replay};
    uint64_t *epochs = mem_new(count, sizeof *epochs);
    for (size_t i = 0; i < count; i++) {
        const struct table *table = entries[i]->table;
        epochs[i] = table->epoch;
        if (session->scribe)
            events_set_schema(session, table->id,
                              table->copy.parked_only ? table->contract : table->copy.schema);
    }
    bool ok = session->sink->unpark(session->conn, epochs, count, read_chunk, &reading, err) &&
              (!session->scribe || events_settle(session, err));
    free(epochs);
    for (size_t i = 0; ok && replay.any && i < count; i++)
        if (is_in_doubt(entries[i]->table))
            ok = session->sink->settle(session->conn, entries[i]->table, replay.merged != 0, err);
    return ok;
}
