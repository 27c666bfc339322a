#include "pipeline/copies.h"

#include <assert.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "pipeline/cascade.h"
#include "pipeline/contract.h"
#include "pipeline/denials.h"
#include "pipeline/news.h"
#include "pipeline/publish.h"
#include "pipeline/scribe.h"
#include "pipeline/tables.h"

enum {
    SERVER_RETRY_MAX_MS = 2000,
    REPORT_EVERY_MS = 200,
    SPOILED_COPIES = 2,
};

static void note_failure(struct session *session, struct entry *entry, struct error failure)
{
    const struct table *table = entry->table;
    int64_t delay_ms = entry->delay_ms;
    bool final = failure.kind == ERROR_MISSING || failure.kind == ERROR_TABLE;
    /* What the source did to the table meanwhile may have mended it. */
    if (final && !entry->touched) {
        if (failure.kind == ERROR_MISSING)
            tables_drop(session, entry);
        else if (!denials_put_off(entry, "copy", &failure))
            tables_fail(session, entry, &failure, true);
        return;
    }
    if (final || failure.kind == ERROR_STALE || !table->copy.start || table->copy.one_view)
        tables_copy(session, entry, NULL);
    if (failure.kind == ERROR_BUSY)
        troubles_note_error(session->options->troubles, TROUBLE_TABLE_WAITS, table_name_of(table),
                            &failure);
    if (failure.kind == ERROR_STALE || failure.kind == ERROR_BUSY) {
        tables_try_later(entry, delay_ms, "copy", &failure);
    } else if (!final) {
        session->options->vitals->setbacks[SETBACK_COPY]++;
        outage_note(&session->copy_outage, "copying waits", &failure);
        /* A source that is away is one trouble, though it stops the copies too. */
        if (session->attached)
            troubles_note_error(session->options->troubles, TROUBLE_COPIES_WAIT, WHOLE_STREAM,
                                &failure);
        session->copies_due_ms =
            clock_monotonic_ms() + backoff_next(&session->copies_delay_ms, SERVER_RETRY_MAX_MS);
    }
}

/* False if the copy is given up. */
static bool note_start(struct session *session, struct entry *entry, const struct copy *started)
{
    struct table *table = entry->table;
    struct error breach;
    if (session->options->schema_policy == SCHEMA_HOLD && table->contract &&
        !contract_holds(session->source, table->contract, started->schema, NULL, &breach)) {
        tables_fail(session, entry, &breach, false);
        return false;
    }
    copy_assign(&table->copy, started);
    const struct entry *link = cascade_unstarted_link(session, entry);
    if (link) {
        tables_copy(session, entry, NULL);
        entry->after_id = link->table->id;
        return false;
    }
    /* The log may have been quicker than the loader's report. */
    if (!table->schema)
        table->schema = schema_hold(started->schema);
    if (entry->first_change && !started->schema->key_count)
        mem_replace(&table->copy.hazard, entry->first_change);
    table->copies++;
    news_record(session, TRAIL_COPY_BEGUN, table_name_of(table), table->reason);
    tables_mark_dirty(session, entry);
    log_debug("copying %s.%s: %s", table->db, table->name, table->reason);
    return true;
}

static void collect(struct session *session, struct entry *entry)
{
    struct table *table = entry->table;
    struct job *job = entry->job;
    struct job_status status = loader_status(session->loader, job);
    if (status.copy && !table->copy.start && !note_start(session, entry, status.copy))
        return;
    /* Ranges that are yet to be read would show the change, so there is no use in going on. */
    if (table->copy.hazard && table->copy.start && !table->copy.one_view && !status.read) {
        entry->unsound_copies++;
        tables_copy(session, entry, "a change that cannot be repeated came during its copy");
        return;
    }
    if (!status.failure && (status.ended || (entry->rows && status.rows > entry->rows))) {
        outage_end(&session->copy_outage, "copying goes on");
        troubles_end(session->options->troubles, TROUBLE_COPIES_WAIT, WHOLE_STREAM);
        troubles_end(session->options->troubles, TROUBLE_TABLE_WAITS, table_name_of(table));
        session->copies_delay_ms = 0;
    }
    entry->rows = status.rows;
    if (!status.ended)
        return;
    entry->job = NULL;
    if (status.failure) {
        note_failure(session, entry, *status.failure);
    } else {
        assert(status.copy);
        table->copy.end = mem_strdup(status.copy->end);
        entry->delay_ms = 0;
        tables_mark_dirty(session, entry);
    }
    loader_release(session->loader, job);
}

void copies_collect(struct session *session)
{
    for (size_t i = 0; session->copying && i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        if (entry && entry->job)
            collect(session, entry);
    }
}

void copies_check_source(struct session *session, const char *head)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        const struct copy *copy = entry && !entry->job ? &entry->table->copy : NULL;
        /* The stream's own position is vouched for, though the server may not show it yet. */
        const char *latest = !copy ? NULL : copy->end ? copy->end : copy->start;
        if (latest && !session_covers(session, latest) && !session->source->covers(head, latest))
            tables_copy(session, entry, "its copy is newer than the source");
    }
}

static void report(struct session *session, int64_t now_ms)
{
    if (!session->copies_began_ms)
        session->copies_began_ms = now_ms;
    if (session->copying && now_ms - session->reported_ms < REPORT_EVERY_MS)
        return;
    session->reported_ms = now_ms;
    struct progress progress = session->progress;
    struct table_name current;
    progress.tables_left = session->copying;
    progress.rows_expected = progress.rows_done;
    progress.elapsed_ms = now_ms - session->copies_began_ms;
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        const struct entry *entry = tables_at(session, i);
        const struct copy *copy = &entry->table->copy;
        progress.rows_done += entry->rows;
        progress.rows_expected +=
            copy->end || copy->expected_rows < entry->rows ? entry->rows : copy->expected_rows;
        if (entry->job && !progress.current) {
            current = table_name_of(entry->table);
            progress.current = &current;
        }
    }
    session->options->on_progress(session->options->context, &progress);
    if (!session->copying) {
        session->progress = (struct progress){0};
        session->copies_began_ms = 0;
    }
}

static bool waits_for_link(const struct session *session, struct entry *entry)
{
    const struct entry *link = tables_by_id(session, entry->after_id);
    if (!link || link->table->state != TABLE_COPYING || link->table->copy.start)
        entry->after_id = 0;
    return entry->after_id != 0;
}

/* The copy's version doubles as its date, so it is brought up to the stream's time. */
static void date_copy(struct session *session, struct entry *entry)
{
    struct checkpoint *checkpoint = &session->checkpoint;
    int64_t time_us = checkpoint->source_us ? checkpoint->source_us : clock_wall_us();
    entry->table->copy.version = checkpoint->version = stamp_open(checkpoint->version, time_us);
    tables_mark_dirty(session, entry);
}

/* Dated before a backlog is read, it would put today's rows into the table's past. */
static bool waits_for_backlog(const struct session *session, const struct table *table)
{
    return session->survey && !table->copy.start &&
           rules_choose(session->options->rules, table_name_of(table)).mode == MODE_HISTORY;
}

bool copies_advance(struct session *session, struct error *err)
{
    int64_t now_ms = clock_monotonic_ms();
    size_t jobs = loader_job_count(session->loader);
    for (size_t i = 0; session->copying && i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        const struct table *table = entry->table;
        if (table->state != TABLE_COPYING || entry->job || entry->due_ms > now_ms ||
            !session->attached)
            continue;
        /* The change that met a lock may not be parked until the log is read up to the survey. */
        if (table->copy.parked_only && session->survey)
            continue;
        if (table->copy.end) {
            if (!scribe_is_full(session) && !publish_when_ready(session, entry, err))
                return false;
        } else if (jobs <= session->options->copy_workers && session->copies_due_ms <= now_ms &&
                   !waits_for_link(session, entry) && !waits_for_backlog(session, table)) {
            if (!table->copy.start)
                date_copy(session, entry);
            entry->touched = false;
            entry->job =
                loader_submit(session->loader, table, entry->unsound_copies >= SPOILED_COPIES);
            jobs++;
        }
    }
    if (session->copying || session->copies_began_ms)
        report(session, now_ms);
    if (!session->copying) {
        session->copy_outage = (struct outage){0};
        troubles_end(session->options->troubles, TROUBLE_COPIES_WAIT, WHOLE_STREAM);
    }
    return true;
}

bool copies_sweep(struct session *session, struct error *err)
{
    struct buffer live = {0};
    size_t jobs = 0;
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        const struct entry *entry = tables_at(session, i);
        if (entry->table->state == TABLE_COPYING)
            buffer_add(&live, &entry->table->epoch, sizeof entry->table->epoch);
        jobs += entry->job != NULL;
    }
    for (const struct prepared *next = session->checkpoint.prepared; next; next = next->next)
        buffer_add(&live, &next->epoch, sizeof next->epoch);
    /* A released job may yet leave something. */
    session->needs_sweep = loader_job_count(session->loader) > jobs;
    const uint64_t *epochs = (const void *)live.bytes;
    size_t count = live.size / sizeof *epochs;
    bool ok = session->sink->sweep(session->conn, epochs, count, err) &&
              session_commit(session, err) && scribe_sweep(session, epochs, count, err);
    buffer_free(&live);
    return ok;
}
