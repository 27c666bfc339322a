/* A copied row was read at some time between the copy's start and its end, so it may already show
 * changes that are parked. Applied in turn they would take its key back in time. But the first
 * parked change of a key says what the row was at the start, and that is journaled instead. */
#include "pipeline/adoption.h"

#include <stdlib.h>

#include "base/clock.h"
#include "model/witness.h"
#include "pipeline/events.h"
#include "pipeline/key_marks.h"
#include "pipeline/parking.h"
#include "pipeline/scribe.h"
#include "pipeline/summary.h"

enum {
    SPEAK_EVERY_MS = 250,
};

/* What a key's first parked change says of its row at the start. */
enum start {
    START_UNTOUCHED,
    START_MISSING,
    START_REPLACED, /* its before image is journaled, or else it is deleted */
    START_PARTIAL,  /* it was there, and only the copy has all of its values */
};

struct adoption {
    struct session *session;
    const struct table *table;
    struct event pattern;
    struct key_marks keys;
    bool past_end; /* of the copy, so that no further parked change is in it */
};

static bool append(const struct adoption *adoption, const struct event *event, struct error *err)
{
    const struct scribe *scribe = adoption->session->scribe;
    return scribe->ops->append(scribe->writer, event, (struct span){0}, err);
}

static bool announce_schema(const struct adoption *adoption, struct arena *arena, struct error *err)
{
    const struct schema *old = adoption->table->contract;
    struct event event = adoption->pattern;
    char *summary = old ? summary_of_change(old, event.schema, NULL) : NULL;
    if (!summary)
        return true;
    free(summary);
    size_t *origins = arena_new(arena, event.schema->column_count, sizeof *origins);
    struct value *fills = arena_new(arena, event.schema->column_count, sizeof *fills);
    for (size_t i = 0; i < event.schema->column_count; i++) {
        origins[i] = record_origin(old, event.schema->columns[i].name);
        fills[i].kind = VALUE_ABSENT;
    }
    event.op = EVENT_SCHEMA;
    event.former = event.schema->name;
    event_set_origins(&event, old, origins, arena);
    event.after = fills;
    return append(adoption, &event, err);
}

static bool announce(const struct adoption *adoption, struct arena *arena, struct error *err)
{
    struct event event = adoption->pattern;
    event.op = EVENT_NOTICE;
    event.notice = NOTICE_COPY_BEGIN;
    event.text = adoption->table->reason;
    return !events_have_shown(adoption->table) ||
           (append(adoption, &event, err) && announce_schema(adoption, arena, err));
}

/* A copy is published only if each alteration and cascade came after its end. */
static bool note_parked(void *context, const struct record *record, struct span packed,
                        struct stamp stamp, struct error *err)
{
    (void)packed;
    struct adoption *adoption = context;
    const struct table *table = adoption->table;
    struct event event = adoption->pattern;
    if (adoption->past_end || record->epoch != table->epoch ||
        stamp.version <= table->copy.version || record->kind == RECORD_TRUNCATE)
        return true;
    adoption->past_end = record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE &&
                         record->kind != RECORD_DELETE;
    if (adoption->past_end)
        return true;
    bool whole = !value_any_absent(record->before, record->value_count);
    enum start start = whole || !record->after ? START_REPLACED : START_PARTIAL;
    bool first =
        record->before && key_marks_add(&adoption->keys, event.schema, record->before, start);
    if (record->after)
        key_marks_add(&adoption->keys, event.schema, record->after, START_MISSING);
    event.after = record->before;
    return !first || !whole || append(adoption, &event, err);
}

static bool rewind_rows(struct adoption *adoption, struct error *err)
{
    const struct table *table = adoption->table;
    return !table->copy.schema->key_count || strcmp(table->copy.start, table->copy.end) == 0 ||
           parking_read(adoption->session, table, note_parked, adoption, err);
}

static enum start start_of(struct adoption *adoption, const struct value *row)
{
    return (enum start)key_marks_get(&adoption->keys, adoption->pattern.schema, row);
}

/* A row that was there at the start and that the copy lacks has a parked delete. */
static bool on_removed(void *context, uint32_t table_id, const struct record *record,
                       struct stamp stamp, struct error *err)
{
    (void)table_id;
    (void)stamp;
    struct adoption *adoption = context;
    struct event event = adoption->pattern;
    enum start start = start_of(adoption, record->before);
    event.op = EVENT_DELETE;
    event.before = record->before;
    event.derived = true;
    return start == START_REPLACED || start == START_PARTIAL || append(adoption, &event, err);
}

static bool publish(struct adoption *adoption, struct error *err)
{
    struct session *session = adoption->session;
    if (session->sink->witness)
        session->sink->witness->watch(session->conn, on_removed, adoption);
    bool ok = session->sink->publish(session->conn, adoption->table, err);
    events_watch(session);
    return ok;
}

static void edit_row(void *context, const struct value **row)
{
    enum start start = start_of(context, *row);
    if (start == START_MISSING || start == START_REPLACED)
        *row = NULL;
}

static bool ignore_parked(void *context, struct span bytes, struct error *err)
{
    (void)context;
    (void)bytes;
    (void)err;
    return true;
}

/* Asks the sink for nothing, inside its transaction, so that a standby sees this agent alive. */
static bool speak(struct session *session, struct error *err)
{
    const uint64_t no_epoch = 0;
    return session->sink->unpark(session->conn, &no_epoch, 1, ignore_parked, NULL, err);
}

static bool adopt_ranges(struct adoption *adoption, struct error *err)
{
    struct session *session = adoption->session;
    const struct scribe *scribe = session->scribe;
    int64_t spoke_ms = clock_monotonic_ms();
    uint64_t next = 0;
    for (bool done = false; !done;) {
        pulse_beat();
        if (stop_is_raised(session->stop))
            return error_set(err, ERROR_RETRY, "the stream is stopping");
        if (!scribe->ops->adopt(scribe->writer, adoption->table->epoch, &adoption->pattern,
                                adoption->keys.count ? edit_row : NULL, adoption, &next, &done,
                                err)) {
            err->table_id = err->kind == ERROR_STALE ? adoption->table->id : 0;
            return false;
        }
        if (clock_monotonic_ms() - spoke_ms < SPEAK_EVERY_MS)
            continue;
        if (!speak(session, err))
            return false;
        spoke_ms = clock_monotonic_ms();
    }
    return true;
}

bool adoption_publish(struct session *session, const struct table *table, struct error *err)
{
    const struct copy *copy = &table->copy;
    struct arena arena = {0};
    struct adoption adoption = {
        .session = session,
        .table = table,
        .pattern = {.op = EVENT_COPIED,
                    .version = copy->version,
                    .transaction = copy->version,
                    .committed_us = copy->version,
                    .provenance = session->source->locate(copy->start, &arena),
                    .schema = copy->schema},
    };
    bool ok = events_settle(session, err) && announce(&adoption, &arena, err) &&
              rewind_rows(&adoption, err) && publish(&adoption, err) &&
              adopt_ranges(&adoption, err);
    key_marks_free(&adoption.keys);
    arena_free(&arena);
    return ok;
}
