/* What a cascade does to a grandchild depends on the child's rows at that moment. So all tables
 * that one cascade reaches must be at the same point of the stream when it is performed: if one of
 * them is parking its changes, all do, and they are published together. */
#include "pipeline/cascade.h"

#include "pipeline/events.h"
#include "pipeline/parking.h"
#include "pipeline/tables.h"

bool cascade_is_record(const struct record *record)
{
    return record->kind == RECORD_CASCADE_DELETE || record->kind == RECORD_CASCADE_UPDATE;
}

static bool is_repeat(const struct record *record, size_t i)
{
    return i > 0 && record->reach[i].epoch == record->reach[i - 1].epoch;
}

bool cascade_perform(struct session *session, const struct record *record, struct stamp stamp,
                     struct error *err)
{
    const struct entry *first = tables_by_epoch(session, record->epoch);
    struct buffer *ids = &session->scratch;
    ids->size = 0;
    for (size_t i = 0; i < record->reach_count; i++) {
        const struct entry *entry = tables_by_epoch(session, record->reach[i].epoch);
        if (entry && !is_repeat(record, i))
            buffer_add(ids, &entry->table->id, sizeof entry->table->id);
    }
    if (!first)
        return true;
    uint32_t id = first->table->id;
    const uint32_t *reach = (const void *)ids->bytes;
    size_t count = ids->size / sizeof *reach;
    return (!session->scribe || events_cascade(session, id, record, reach, count, stamp, err)) &&
           session->sink->cascade(session->conn, id, record, reach, count, stamp, err);
}

/* Copies each table that the cascade could only reach through one that is no longer followed. */
static void cut_off(struct session *session, const struct record *record)
{
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < record->reach_count; i++) {
            struct entry *entry = tables_by_epoch(session, record->reach[i].epoch);
            if (entry && !tables_by_epoch(session, record->reach[i].via)) {
                tables_copy(session, entry, "a cascade came through a table that is not followed");
                again = true;
            }
        }
    }
}

static void bond(struct session *session, struct entry *const *entries, size_t count)
{
    uint64_t bond = entries[0]->table->copy.bond;
    if (!bond)
        bond = ++session->checkpoint.last_id;
    for (size_t i = 0; i < count; i++) {
        uint64_t old = entries[i]->table->copy.bond;
        if (old == bond)
            continue;
        for (size_t j = 0; j < session->checkpoint.table_count; j++) {
            struct entry *entry = tables_at(session, j);
            if (entry == entries[i] || (entry && old && entry->table->copy.bond == old)) {
                entry->table->copy.bond = bond;
                tables_mark_dirty(session, entry);
            }
        }
    }
}

/* Lists the cascade's entries in the session's scratch. If one is parking its changes, all park
 * those above `version`, and this returns true. */
static bool align(struct session *session, const struct record *record, int64_t version)
{
    cut_off(session, record);
    struct buffer *list = &session->scratch;
    bool parking = false;
    list->size = 0;
    for (size_t i = 0; i <= record->reach_count; i++) {
        uint64_t epoch = i ? record->reach[i - 1].epoch : record->epoch;
        struct entry *entry = tables_by_epoch(session, epoch);
        if (entry && (i == 0 || (epoch != record->epoch && !is_repeat(record, i - 1)))) {
            buffer_add(list, (const void *)&entry, sizeof(struct entry *));
            parking = parking || entry->table->state == TABLE_COPYING;
        }
    }
    struct entry *const *entries = (struct entry *const *)(const void *)list->bytes;
    for (size_t i = 0; parking && i < list->size / sizeof(struct entry *); i++)
        if (entries[i]->table->state == TABLE_STREAMING)
            tables_defer(session, entries[i], version,
                         "cascades tie it to a table that is being copied");
    return parking;
}

/* Whether a table began to park or got a new epoch. */
static bool align_ahead(struct session *session, const struct record *record)
{
    size_t copying = session->copying;
    uint64_t last_id = session->checkpoint.last_id;
    align(session, record, session->checkpoint.version);
    return session->copying != copying || session->checkpoint.last_id != last_id;
}

bool cascade_expect(struct session *session, const struct record *record, struct span packed,
                    struct error *err)
{
    buffer_add(&session->ahead, packed.bytes, packed.size);
    /* A table that one cascade takes out may be reached by an earlier one. */
    for (bool again = align_ahead(session, record); again;) {
        again = false;
        for (struct cursor in = {session->ahead.bytes, session->ahead.size}; in.left;) {
            struct record earlier;
            if (!record_unpack(session->records, &in, &earlier, err))
                return false;
            again = align_ahead(session, &earlier) || again;
        }
    }
    return true;
}

bool cascade_apply(struct session *session, const struct record *record, struct span packed,
                   struct stamp stamp, struct error *err)
{
    if (!align(session, record, stamp.version - 1))
        return cascade_perform(session, record, stamp, err);
    struct entry *const *entries = (struct entry *const *)(const void *)session->scratch.bytes;
    size_t count = session->scratch.size / sizeof(struct entry *);
    for (size_t i = 0; i < count; i++)
        tables_note_hazard(session, entries[i]);
    if (count > 1)
        bond(session, entries, count);
    return parking_add(session, entries, count, packed, stamp, err);
}

/* Foreign keys can form a cycle, and waits must not. */
static bool waits_for(const struct session *session, const struct entry *entry,
                      const struct entry *other)
{
    while (entry && entry != other)
        entry = tables_by_id(session, entry->after_id);
    return entry != NULL;
}

const struct entry *cascade_unstarted_link(const struct session *session, const struct entry *entry)
{
    const struct schema *schema = entry->table->copy.schema;
    for (size_t i = 0; i < schema->ancestor_count; i++) {
        const struct schema *ancestor = schema->ancestors[i];
        const struct entry *link = tables_by_name(session, ancestor->name);
        if (link && schema_has_cascades(ancestor) && !waits_for(session, link, entry) &&
            link->table->state == TABLE_COPYING && !link->table->copy.start)
            return link;
    }
    return NULL;
}
