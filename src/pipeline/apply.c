#include "pipeline/apply.h"

#include "base/fault.h"
#include "base/log.h"
#include "base/mem.h"
#include "pipeline/cascade.h"
#include "pipeline/contract.h"
#include "pipeline/events.h"
#include "pipeline/news.h"
#include "pipeline/parking.h"
#include "pipeline/tables.h"

#define CHANGED_AT_SOURCE "it was created or changed at the source"
#define RENAMED_OVER "another table was renamed to it"

static struct stamp next_stamp(struct session *session)
{
    struct stamp *stamp = &session->stamp;
    int64_t *version = &session->checkpoint.version;
    if (stamp->transaction)
        ++*version;
    else
        *version = stamp->transaction = stamp_open(*version, stamp->committed_us);
    stamp->version = *version;
    session->written = true;
    return *stamp;
}

/* Whether applying a change to rows that already show it, or show later ones, ends right. */
static bool converges(const struct record *record, const struct schema *schema)
{
    if (record->kind == RECORD_ALTER)
        return false;
    bool partial = false;
    for (size_t i = 0; record->kind == RECORD_UPDATE && i < record->value_count; i++)
        partial = partial || record->after[i].kind == VALUE_ABSENT;
    if (!partial)
        return true;
    if (!schema)
        return false;
    /* A row that moves takes its absent values along from wherever its old key is. */
    for (size_t i = 0; i < schema->key_count; i++)
        if (!value_equal(&record->before[schema->key[i]], &record->after[schema->key[i]]))
            return false;
    return true;
}

static bool deliver(struct session *session, struct entry *entry, const struct record *record,
                    struct span packed, struct error *err)
{
    struct stamp stamp = next_stamp(session);
    session->checkpoint.gauges.changes += record->kind != RECORD_ALTER;
    struct schema *schema = entry->table->schema;
    if (entry->table->state == TABLE_STREAMING)
        return (!session->scribe || events_change(session, schema, record, packed, stamp, err)) &&
               session->sink->apply(session->conn, entry->table->id, record, stamp, err);
    if (!converges(record, schema) || (schema && !schema->key_count))
        tables_note_hazard(session, entry);
    else if (!schema && !entry->first_change && !entry->table->copy.hazard)
        entry->first_change = mem_strdup(session->checkpoint.position);
    return parking_add(session, &entry, 1, packed, stamp, err);
}

/* A name that the sink has had keeps its own table, with all that users built on it. */
static bool can_rename(const struct session *session, const struct entry *entry,
                       struct table_name name)
{
    const struct table *table = entry->table;
    bool only_waits = table->copy.parked_only && !tables_awaits_rename(table);
    return (table->state == TABLE_STREAMING || only_waits) && !tables_by_name(session, name);
}

static bool keeps_contract(const struct session *session, const struct table *table,
                           const struct record *record, struct error *breach)
{
    const struct schema *seen = table->contract ? table->contract : table->schema;
    return session->options->schema_policy != SCHEMA_HOLD || !table->published || !seen ||
           contract_holds(session->source, seen, record->schema,
                          seen == table->schema ? record->origins : NULL, breach);
}

/* The log now knows the name by the renamed table's epoch, and would take a copy under a lower one
 * for an abandoned one, and never follow it. */
static void note_renamed_over(struct session *session, struct table_name name, uint64_t epoch)
{
    struct entry *entry = tables_by_name(session, name);
    if (entry && entry->table->state == TABLE_COPYING && entry->table->epoch < epoch)
        tables_copy(session, entry, RENAMED_OVER);
    tables_touch(session, name, RENAMED_OVER);
}

static bool apply_alter(struct session *session, const struct record *record, struct span packed,
                        struct error *err)
{
    struct table_name name = record->schema->name;
    bool renames = !table_name_equal(record->name, name);
    if (renames)
        tables_free_name(session, name);
    struct entry *entry = tables_by_epoch(session, record->epoch);
    struct error breach;
    if (!entry) {
        tables_touch(session, record->name, CHANGED_AT_SOURCE);
    } else if (!keeps_contract(session, entry->table, record, &breach)) {
        tables_fail(session, entry, &breach, false);
    } else if (renames && !can_rename(session, entry, name)) {
        tables_drop(session, entry);
    } else {
        if (!deliver(session, entry, record, packed, err))
            return false;
        log_info("%s.%s is altered in place", record->name.db, record->name.table);
        news_alteration(session, entry->table, record);
        tables_alter(session, entry, record->schema);
        return fault_pass(FAULT_ALTER, err);
    }
    if (renames)
        note_renamed_over(session, name, record->epoch);
    return true;
}

static void apply_revision(struct session *session, const struct record *record)
{
    struct entry *entry = tables_by_epoch(session, record->epoch);
    if (entry)
        tables_alter(session, entry, record->schema);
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
        tables_copy(session, entry, record->text ? record->text : CHANGED_AT_SOURCE);
    if (record->kind != RECORD_SUPERSEDED)
        tables_touch(session, record->name, CHANGED_AT_SOURCE);
}

static bool apply_change(struct session *session, const struct record *record, struct span packed,
                         struct error *err)
{
    if (session->preparing)
        return parking_add_prepared(session, session->preparing, packed, err);
    if (record->kind == RECORD_CASCADE_AHEAD)
        return cascade_expect(session, record, packed, err);
    if (cascade_is_record(record))
        return cascade_apply(session, record, packed, next_stamp(session), err);
    struct entry *entry = tables_by_epoch(session, record->epoch);
    if (entry && record->kind == RECORD_TRUNCATE)
        news_record(session, TRAIL_TABLE_TRUNCATED, table_name_of(entry->table), NULL);
    return !entry || deliver(session, entry, record, packed, err);
}

static bool apply_records(void *context, struct span records, struct error *err);

static void forget_prepared(struct session *session, struct prepared **link)
{
    session->needs_sweep = session->needs_sweep || (*link)->parked;
    session->written = true;
    prepared_remove(link);
}

/* The log sees to the tables of a transaction whose preparation it did not read. */
static bool resolve(struct session *session, const struct record *record, struct error *err)
{
    struct prepared **link = prepared_find(&session->checkpoint.prepared, record->text);
    const struct prepared *prepared = *link;
    if (!prepared)
        return true;
    if (record->kind == RECORD_COMMIT_PREPARED &&
        ((prepared->parked && !session->sink->unpark(session->conn, &prepared->epoch, 1,
                                                     apply_records, session, err)) ||
         !apply_records(session, buffer_span(&prepared->changes), err)))
        return false;
    forget_prepared(session, link);
    return fault_pass(FAULT_XA_RESOLVE, err);
}

/* With no record, what follows is not part of a known transaction. */
static bool cite(struct session *session, const struct record *record, struct span packed,
                 struct error *err)
{
    session->provenance.size = 0;
    session->provenance_parked = false;
    buffer_add(&session->provenance, packed.bytes, packed.size);
    return !session->scribe || events_cite(session, record, err);
}

static bool apply_record(struct session *session, const struct record *record, struct span packed,
                         struct error *err)
{
    struct checkpoint *checkpoint = &session->checkpoint;
    switch (record->kind) {
    case RECORD_BEGIN:
        session->stamp = (struct stamp){.committed_us = record->time_us};
        session->preparing = NULL;
        session->ahead.size = 0;
        return cite(session, NULL, (struct span){0}, err);
    case RECORD_PROVENANCE:
        return cite(session, record, packed, err);
    case RECORD_RECOPY:
    case RECORD_DROP:
    case RECORD_TOUCH:
    case RECORD_SUPERSEDED:
        apply_notice(session, record);
        return true;
    case RECORD_LINEAGE:
        tables_note_lineage(session, record->name, record->note);
        return true;
    case RECORD_GAP:
        news_gap(session, record->text);
        tables_lose(session, record->text);
        while (checkpoint->prepared)
            forget_prepared(session, &checkpoint->prepared);
        return true;
    case RECORD_ALTER:
        return apply_alter(session, record, packed, err);
    case RECORD_REVISE:
        apply_revision(session, record);
        return true;
    case RECORD_PREPARE:
        session->preparing = prepared_add(&checkpoint->prepared, record->text, record->note);
        session->preparing->epoch = ++checkpoint->last_id;
        session->written = true;
        return fault_pass(FAULT_XA_PREPARE, err);
    case RECORD_COMMIT_PREPARED:
    case RECORD_ROLLBACK_PREPARED:
        return resolve(session, record, err);
    default:
        return apply_change(session, record, packed, err);
    }
}

static bool apply_records(void *context, struct span records, struct error *err)
{
    struct session *session = context;
    for (struct cursor in = {records.bytes, records.size}; in.left;) {
        struct span packed = {in.next, in.left};
        struct record record;
        if (!record_unpack(session->records, &in, &record, err))
            return false;
        packed.size -= in.left;
        if (!apply_record(session, &record, packed, err))
            return false;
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
    if (segment->time_us > session->meter.source_us)
        session->meter.source_us = segment->time_us;
    return cite(session, NULL, (struct span){0}, err);
}
