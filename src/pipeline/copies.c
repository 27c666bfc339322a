#include "pipeline/copies.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "pipeline/apply.h"
#include "pipeline/tables.h"

enum {
    SERVER_RETRY_MAX_MS = 2000,
    TABLE_RETRY_MAX_MS = 10 * 1000,
    REPORT_EVERY_MS = 200,
};

static void try_later(struct entry *entry, int64_t delay_ms, const char *what,
                      const struct error *cause)
{
    /* The first try, and then one in each stretch of the longest delay. */
    if (delay_ms == 0 || delay_ms == TABLE_RETRY_MAX_MS) {
        char *context =
            mem_printf("the %s of %s.%s waits", what, entry->table->db, entry->table->name);
        log_failure(LOG_LEVEL_WARN, context, cause);
        free(context);
    }
    entry->delay_ms = delay_ms;
    entry->due_ms = clock_monotonic_ms() + backoff_next(&entry->delay_ms, TABLE_RETRY_MAX_MS);
}

static void note_failure(struct session *session, struct entry *entry, struct error failure)
{
    const struct table *table = entry->table;
    int64_t delay_ms = entry->delay_ms;
    bool final = failure.kind == ERROR_MISSING || failure.kind == ERROR_TABLE;
    /* What the source did to the table meanwhile may have mended it. */
    if (final && !entry->touched) {
        if (failure.kind == ERROR_MISSING)
            tables_drop(session, entry);
        else
            tables_fail(session, entry, &failure, true);
        return;
    }
    if (final || failure.kind == ERROR_STALE || !table->copy.start || table->copy.one_view)
        tables_copy(session, entry, NULL);
    if (failure.kind == ERROR_STALE || failure.kind == ERROR_BUSY) {
        try_later(entry, delay_ms, "copy", &failure);
    } else if (!final) {
        outage_note(&session->copy_outage, "copying waits", &failure);
        session->copies_due_ms =
            clock_monotonic_ms() + backoff_next(&session->copies_delay_ms, SERVER_RETRY_MAX_MS);
    }
}

static void collect(struct session *session, struct entry *entry)
{
    struct table *table = entry->table;
    struct job *job = entry->job;
    struct job_status status = loader_status(session->loader, job);
    if (status.copy && !table->copy.start) {
        copy_assign(&table->copy, status.copy);
        table->schema = schema_hold(table->copy.schema);
        table->copies++;
        tables_mark_dirty(session, entry);
        log_debug("copying %s.%s: %s", table->db, table->name, table->reason);
    }
    if (!status.failure && (status.ended || (entry->rows && status.rows > entry->rows))) {
        outage_end(&session->copy_outage, "copying goes on");
        session->copies_delay_ms = 0;
    }
    entry->rows = status.rows;
    if (!status.ended)
        return;
    entry->job = NULL;
    if (status.failure) {
        note_failure(session, entry, *status.failure);
    } else {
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

/* In a transaction of its own, so that one table's trouble rolls back nothing else. */
static bool publish(struct session *session, struct entry *entry, struct error *err)
{
    const struct table *table = entry->table;
    if (session->sink->publish(session->conn, table, err) && apply_parked(session, table, err)) {
        uint64_t rows = entry->rows;
        tables_stream(session, entry);
        if (!session_commit(session, err))
            return false;
        session->progress.tables_done++;
        session->progress.rows_done += rows;
        log_info("%s.%s is copied and streaming", table->db, table->name);
        return true;
    }
    struct error cause = *err;
    if (cause.table_id != table->id || !session->sink->rollback(session->conn, err))
        return false;
    if (cause.kind == ERROR_BUSY)
        try_later(entry, entry->delay_ms, "publication", &cause);
    else if (cause.kind == ERROR_STALE)
        tables_copy(session, entry, cause.message);
    else
        tables_fail(session, entry, &cause, true);
    return !session->written || session_commit(session, err);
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
        if (table->copy.end) {
            if (session_covers(session, table->copy.end) && !publish(session, entry, err))
                return false;
        } else if (jobs <= session->options->copy_workers && session->copies_due_ms <= now_ms) {
            entry->touched = false;
            entry->job = loader_submit(session->loader, table);
            jobs++;
        }
    }
    if (session->copying || session->copies_began_ms)
        report(session, now_ms);
    if (!session->copying)
        session->copy_outage = (struct outage){0};
    return true;
}

bool copies_sweep(struct session *session, struct error *err)
{
    uint64_t *live = mem_new(session->copying, sizeof *live);
    size_t count = 0;
    size_t jobs = 0;
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        const struct entry *entry = tables_at(session, i);
        if (entry->table->state == TABLE_COPYING)
            live[count++] = entry->table->epoch;
        jobs += entry->job != NULL;
    }
    /* A released job may yet leave something. */
    session->needs_sweep = loader_job_count(session->loader) > jobs;
    bool ok = session->sink->sweep(session->conn, live, count, err) && session_commit(session, err);
    free(live);
    return ok;
}
