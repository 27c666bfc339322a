#include "pipeline/events.h"

#include "model/witness.h"
#include "pipeline/scribe.h"
#include "pipeline/tables.h"

enum {
    LINEUP_BYTES = 4 * 1024 * 1024,
};

static const struct provenance unknown = {"", "", "", "", 0, 0};

static bool append(void *context, const struct event *event, struct error *err)
{
    struct scribe *scribe = context;
    return scribe->ops->append(scribe->writer, event, (struct span){0}, err);
}

static bool line_up(void *context, const struct event *event, struct error *err)
{
    (void)err;
    lineup_add(&((struct scribe *)context)->lineup, event);
    return true;
}

bool events_settle(struct session *session, struct error *err)
{
    struct scribe *scribe = session->scribe;
    if ((scribe->unsettled && !session->sink->witness->settle(session->conn, err)) ||
        !lineup_pass(&scribe->lineup, INT64_MAX, append, scribe, err))
        return false;
    events_discard(session);
    return true;
}

void events_discard(struct session *session)
{
    session->scribe->unsettled = false;
    lineup_clear(&session->scribe->lineup);
}

/* Whether the next event must wait, once those that need not have been appended. */
static bool must_wait(struct session *session, bool *waits, struct error *err)
{
    struct scribe *scribe = session->scribe;
    bool due = scribe->unsettled ? scribe->lineup.arena.size >= LINEUP_BYTES
                                 : scribe->lineup.first != NULL;
    if (due && !events_settle(session, err))
        return false;
    *waits = scribe->unsettled;
    return true;
}

static bool moves_key(const struct event *event)
{
    const struct schema *schema = event->schema;
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct value *after = &event->after[schema->key[i]];
        if (after->kind != VALUE_ABSENT && !value_equal(&event->before[schema->key[i]], after))
            return true;
    }
    return false;
}

static bool is_plain(const struct event *event)
{
    return event->op != EVENT_UPDATE ||
           (!value_any_absent(event->after, event->schema->column_count) && !moves_key(event));
}

/* Fills what an update left alone, and makes a change of key a delete and an insert. */
static bool spell_out(struct scribe *scribe, struct event event, event_consumer *consume,
                      struct error *err)
{
    if (is_plain(&event))
        return consume(scribe, &event, err);
    size_t count = event.schema->column_count;
    arena_reset(&scribe->arena);
    struct value *after = arena_alloc(&scribe->arena, count * sizeof *after);
    for (size_t i = 0; i < count; i++)
        after[i] = event.after[i].kind == VALUE_ABSENT ? event.before[i] : event.after[i];
    event.after = after;
    if (!moves_key(&event))
        return consume(scribe, &event, err);
    struct event leaves = event;
    leaves.op = EVENT_DELETE;
    leaves.after = NULL;
    event.op = EVENT_INSERT;
    event.before = NULL;
    return consume(scribe, &leaves, err) && consume(scribe, &event, err);
}

static struct event stamped(const struct scribe *scribe, struct stamp stamp)
{
    return (struct event){
        .version = stamp.version,
        .transaction = stamp.transaction,
        .committed_us = stamp.committed_us,
        .provenance = scribe->cited ? &scribe->provenance : &unknown,
    };
}

static struct event event_of(const struct scribe *scribe, struct schema *schema,
                             const struct record *record, struct stamp stamp)
{
    static const enum event_op ops[RECORD_KIND_COUNT] = {
        [RECORD_INSERT] = EVENT_INSERT, [RECORD_UPDATE] = EVENT_UPDATE,
        [RECORD_DELETE] = EVENT_DELETE, [RECORD_TRUNCATE] = EVENT_TRUNCATE,
        [RECORD_ALTER] = EVENT_SCHEMA,
    };
    struct event event = stamped(scribe, stamp);
    event.op = ops[record->kind];
    event.schema = record->kind == RECORD_ALTER ? record->schema : schema;
    event.before = record->before;
    event.after = record->after;
    event.former = record->name;
    return event;
}

bool events_change(struct session *session, struct schema *schema, const struct record *record,
                   struct span packed, struct stamp stamp, struct error *err)
{
    struct scribe *scribe = session->scribe;
    bool waits = false;
    if ((record->kind == RECORD_ALTER && !events_settle(session, err)) ||
        !must_wait(session, &waits, err))
        return false;
    struct event event = event_of(scribe, schema, record, stamp);
    if (record->kind == RECORD_ALTER) {
        arena_reset(&scribe->arena);
        event_set_origins(&event, schema, record->origins, &scribe->arena);
    }
    if (!waits && packed.size && event.op <= EVENT_DELETE && is_plain(&event))
        return scribe->ops->append(scribe->writer, &event, record_rows(packed), err);
    return spell_out(scribe, event, waits ? line_up : append, err);
}

bool events_cite(struct session *session, const struct record *record, struct error *err)
{
    struct scribe *scribe = session->scribe;
    scribe->cited = false;
    if (!record)
        return true;
    scribe->provenance_bytes.size = 0;
    buffer_add(&scribe->provenance_bytes, record->note.bytes, record->note.size);
    scribe->cited = provenance_unpack(buffer_span(&scribe->provenance_bytes), &scribe->provenance);
    return scribe->cited || error_set(err, ERROR_DATA, "a stored change is damaged");
}

void events_set_schema(struct session *session, uint32_t table_id, struct schema *schema)
{
    schema_release(
        map_put(&session->scribe->schemas, &table_id, sizeof table_id, schema_hold(schema)));
}

struct schema *events_schema(const struct session *session, uint32_t table_id)
{
    return map_get(&session->scribe->schemas, &table_id, sizeof table_id);
}

static bool on_cascaded(void *context, uint32_t table_id, const struct record *record,
                        struct stamp stamp, struct error *err)
{
    struct session *session = context;
    struct scribe *scribe = session->scribe;
    if (!lineup_pass(&scribe->lineup, stamp.version, append, scribe, err))
        return false;
    struct event event = event_of(scribe, events_schema(session, table_id), record, stamp);
    if (cause_is_row(scribe->lineup.cause, event.schema, event.before))
        return true;
    event.provenance = scribe->lineup.provenance ? scribe->lineup.provenance : &unknown;
    event.derived = true;
    return spell_out(scribe, event, append, err);
}

/* A row that has only the foreign key's columns: these values, or with none NULLs. */
static const struct value *spread(struct arena *arena, const struct schema *schema,
                                  const struct foreign_key *key, const struct value *values)
{
    struct value *row = arena_alloc(arena, schema->column_count * sizeof *row);
    for (size_t i = 0; i < schema->column_count; i++)
        row[i] = (struct value){.kind = VALUE_ABSENT};
    for (size_t i = 0; i < key->column_count; i++)
        row[key->columns[i]] = values ? values[i] : (struct value){.kind = VALUE_NULL};
    return row;
}

/* With no witness: `record` says which rows, or is NULL for a table further down. */
static bool announce_cascade(struct session *session, uint32_t table_id,
                             const struct record *record, struct stamp stamp, struct error *err)
{
    struct scribe *scribe = session->scribe;
    struct event event = stamped(scribe, stamp);
    event.op = EVENT_NOTICE;
    event.notice = NOTICE_CASCADE;
    event.schema = events_schema(session, table_id);
    event.text = "a cascade may have changed rows that the source's log does not show";
    if (record) {
        const struct foreign_key *key = &event.schema->foreign_keys[record->foreign_key];
        bool deletes = record->kind == RECORD_CASCADE_DELETE;
        bool sets_null = (deletes ? key->on_delete : key->on_update) == KEY_ACTION_SET_NULL;
        arena_reset(&scribe->arena);
        event.before = spread(&scribe->arena, event.schema, key, record->before);
        if (sets_null || !deletes)
            event.after =
                spread(&scribe->arena, event.schema, key, sets_null ? NULL : record->after);
    }
    return append(scribe, &event, err);
}

static void note_schema(struct session *session, uint32_t table_id)
{
    const struct table *table = tables_by_id(session, table_id)->table;
    if (table->state == TABLE_STREAMING)
        events_set_schema(session, table_id, table->schema);
}

bool events_cascade(struct session *session, uint32_t table_id, const struct record *record,
                    const uint32_t *reach, size_t reach_count, struct stamp stamp,
                    struct error *err)
{
    struct scribe *scribe = session->scribe;
    bool waits = false;
    if (!must_wait(session, &waits, err))
        return false;
    note_schema(session, table_id);
    for (size_t i = 0; i < reach_count; i++)
        note_schema(session, reach[i]);
    if (session->sink->witness) {
        lineup_add_cascade(
            &scribe->lineup, stamp.version, stamped(scribe, stamp).provenance,
            cause_new(&scribe->lineup.arena, events_schema(session, table_id), record));
        scribe->unsettled = true;
        return true;
    }
    bool ok = announce_cascade(session, table_id, record, stamp, err);
    for (size_t i = 0; ok && i < reach_count; i++)
        ok = announce_cascade(session, reach[i], NULL, stamp, err);
    return ok;
}

/* A table that waits for a grant fails at each try. */
static bool is_repeat(struct scribe *scribe, uint32_t table_id, enum event_notice notice)
{
    if (notice == NOTICE_FAILED)
        return map_put(&scribe->failed, &table_id, sizeof table_id, scribe) != NULL;
    map_remove(&scribe->failed, &table_id, sizeof table_id);
    return false;
}

bool events_have_shown(const struct table *table)
{
    return table->published || table->unjournaled;
}

/* It goes through the lineup, which cannot fail. */
void events_notice(struct session *session, const struct table *table, enum event_notice notice,
                   const char *text)
{
    struct scribe *scribe = session->scribe;
    struct checkpoint *checkpoint = &session->checkpoint;
    if (!scribe || !events_have_shown(table) || is_repeat(scribe, table->id, notice))
        return;
    int64_t version = ++checkpoint->version;
    struct stamp stamp = {version, version,
                          scribe->cited ? session->stamp.committed_us : checkpoint->source_us};
    struct event event = stamped(scribe, stamp);
    struct schema *known = table->schema ? table->schema : table->contract;
    event.op = EVENT_NOTICE;
    event.notice = notice;
    event.text = text;
    event.schema = known && table_name_equal(known->name, table_name_of(table))
                       ? schema_hold(known)
                       : schema_new(table_name_of(table));
    arena_reset(&scribe->arena);
    if (!scribe->cited && checkpoint->position)
        event.provenance = session->source->locate(checkpoint->position, &scribe->arena);
    lineup_add(&scribe->lineup, &event);
    schema_release(event.schema);
    session->written = true;
}

void events_watch(struct session *session)
{
    if (session->sink->witness)
        session->sink->witness->watch(session->conn, on_cascaded, session);
}

static void release_schema(void *schema)
{
    schema_release(schema);
}

void events_close(struct session *session)
{
    struct scribe *scribe = session->scribe;
    if (session->sink->witness)
        session->sink->witness->watch(session->conn, NULL, NULL);
    lineup_clear(&scribe->lineup);
    map_free(&scribe->schemas, release_schema);
    map_free(&scribe->failed, NULL);
    buffer_free(&scribe->provenance_bytes);
    arena_free(&scribe->arena);
}
