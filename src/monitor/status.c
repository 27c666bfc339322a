#include "monitor/status.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "model/show.h"

enum {
    /* Gauges that are this much older than their own window no longer count. */
    GAUGES_GRACE_MS = 3000,
};

const char *copy_phase_name(enum copy_phase phase)
{
    static const char *const names[] = {"waiting", "loading", "publishing", "locked_out"};
    return names[phase];
}

static enum copy_phase phase_of(const struct copy *copy)
{
    if (copy->locked_out)
        return COPY_LOCKED_OUT;
    if (copy->end)
        return COPY_PUBLISHING;
    return copy->start ? COPY_LOADING : COPY_WAITING;
}

/* The source only estimates the total, so a copy that has passed it has no time left to tell. */
static void judge_copy(struct table_status *table, bool is_measured)
{
    const struct copy *copy = &table->table->copy;
    table->phase = phase_of(copy);
    table->rows = copy->rows;
    table->expected_rows =
        copy->end || copy->expected_rows < copy->rows ? copy->rows : copy->expected_rows;
    uint64_t percent = table->expected_rows ? 100 * table->rows / table->expected_rows : 0;
    table->percent = copy->end || percent > 99 ? 99 : (unsigned)percent;
    if (table->phase != COPY_LOADING || !is_measured)
        return;
    table->rows_per_s = copy->rows_per_s;
    if (copy->rows_per_s && table->expected_rows > table->rows)
        table->left_ms = (int64_t)(1000 * (table->expected_rows - table->rows) / copy->rows_per_s);
}

static int by_name(const void *left, const void *right)
{
    const struct table *a = ((const struct table_status *)left)->table;
    const struct table *b = ((const struct table_status *)right)->table;
    int order = strcmp(a->db, b->db);
    return order ? order : strcmp(a->name, b->name);
}

static void judge_tables(struct status *status)
{
    const struct checkpoint *checkpoint = &status->seen.inspection.checkpoint;
    status->table_count = checkpoint->table_count;
    status->tables = arena_new(&status->arena, status->table_count + 1, sizeof *status->tables);
    for (size_t i = 0; i < status->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        status->tables[i] = (struct table_status){
            .table = table,
            .name = show_table_name(&status->arena, table_name_of(table)),
            .lag_ms = status->seen.table_lag_ms[i],
            .left_ms = UNKNOWN,
        };
        if (table->state == TABLE_COPYING)
            judge_copy(&status->tables[i], status->is_measured);
    }
    qsort(status->tables, status->table_count, sizeof *status->tables, by_name);
}

bool status_gather(struct source *source, struct sink *sink, struct sink_conn *conn,
                   const char *stream, struct status *out, struct error *err)
{
    *out = (struct status){.state = "stopped", .lag_ms = UNKNOWN};
    out->stream = arena_strdup(&out->arena, stream);
    if (!sink->ops->report->observe(conn, stream, &out->arena, &out->seen, err) ||
        !sink->ops->slot->list(conn, &out->arena, &out->cleanups, &out->cleanup_count, err))
        return false;
    const struct inspection *seen = &out->seen.inspection;
    const struct gauges *gauges = &seen->checkpoint.gauges;
    if (seen->paused || seen->running)
        out->state = seen->paused ? "paused" : "running";
    if (seen->paused)
        out->paused_since = show_time(&out->arena, seen->paused_us);
    if (seen->checkpoint.position) {
        char *position = source->ops->describe(seen->checkpoint.position);
        out->position = arena_strdup(&out->arena, position);
        free(position);
    }
    out->lag_ms = out->seen.lag_ms;
    out->changes = gauges->changes;
    if (seen->running && !seen->paused)
        out->waiting_for = gauges->waiting_for;
    out->is_measured = seen->running && !seen->paused && !out->waiting_for &&
                       gauges->window.length_ms > 0 &&
                       out->seen.silent_ms <= gauges->window.length_ms + GAUGES_GRACE_MS;
    if (out->is_measured)
        out->changes_per_s =
            1000 * (double)gauges->window.changes / (double)gauges->window.length_ms;
    judge_tables(out);
    return delivery_read(&seen->checkpoint, seen->running, clock_wall_us(), &out->arena,
                         &out->delivery, err);
}

void status_age(struct status *status, int64_t elapsed_ms)
{
    if (status->lag_ms != UNKNOWN)
        status->lag_ms += elapsed_ms;
    for (size_t i = 0; i < status->table_count; i++)
        if (status->tables[i].lag_ms != UNKNOWN)
            status->tables[i].lag_ms += elapsed_ms;
    delivery_age(&status->delivery, elapsed_ms);
}

static void ask_source(struct source *source, const char *position, struct stop *stop,
                       struct log_outlook *log)
{
    struct source_conn *conn = source->ops->connect(source, stop, &log->error);
    log->state = LOG_UNANSWERED;
    if (!conn)
        return;
    if (!source->ops->continues(conn, position, &log->error)) {
        if (log->error.kind == ERROR_GAP)
            log->state = LOG_GONE;
        /* Only to tell what became of the slot. */
        if (log->state == LOG_GONE && source->ops->slot)
            (void)source->ops->retention(conn, position, &log->retention, &(struct error){0});
    } else if (source->ops->retention(conn, position, &log->retention, &log->error)) {
        log->state = LOG_KEPT;
    }
    source->ops->close(conn);
}

void status_ask_source(struct status *status, struct source *source, int64_t patience_ms,
                       struct stop *stop)
{
    struct log_outlook *log = &status->log;
    const char *position = status->seen.inspection.checkpoint.position;
    *log = (struct log_outlook){0};
    if (!position)
        return;
    struct time_limit limit;
    time_limit_open(&limit, stop, patience_ms);
    ask_source(source, position, limit.stop, log);
    if (log->state == LOG_UNANSWERED && stop_is_raised(limit.stop))
        error_set(&log->error, ERROR_RETRY, "the source did not answer within %s",
                  show_duration(&status->arena, patience_ms / 1000));
    time_limit_close(&limit);
}

void status_adopt_limits(struct status *status, const struct slot_terms *terms)
{
    if (status->seen.inspection.running || !terms->name)
        return;
    status->seen.slot.max_pause_ms = terms->max_pause_ms;
    status->seen.slot.max_pause_bytes = terms->max_pause_bytes;
}

int64_t status_slot_drop_us(const struct status *status)
{
    const struct inspection *seen = &status->seen.inspection;
    if (!status->seen.slot.name || !seen->paused || seen->slot_given_up ||
        status->log.state == LOG_GONE)
        return 0;
    return seen->paused_us + 1000 * status->seen.slot.max_pause_ms;
}

const char *status_slot_state(const struct status *status)
{
    static const char *const names[] = {[SLOT_UNKNOWN] = "unknown",
                                        [SLOT_KEPT] = "kept",
                                        [SLOT_MISSING] = "missing",
                                        [SLOT_LOST] = "lost"};
    const struct slot_state *slot = &status->log.retention.slot;
    if (status->seen.inspection.slot_given_up && slot->condition != SLOT_KEPT)
        return "dropped";
    return names[status->log.state == LOG_UNANSWERED ? SLOT_UNKNOWN : slot->condition];
}

const char *status_breach(struct status *status, int64_t max_lag_ms)
{
    struct arena *arena = &status->arena;
    if (!status->seen.inspection.exists)
        return "it has never run here";
    if (status->lag_ms == UNKNOWN)
        return "its lag is not known, as it has not yet read the source";
    if (status->lag_ms > max_lag_ms)
        return arena_printf(arena, "its lag is %s", status_lag_text(arena, status->lag_ms));
    for (size_t i = 0; i < status->table_count; i++) {
        const struct table_status *table = &status->tables[i];
        if (table->table->state == TABLE_FAILED)
            return arena_printf(arena, "table %s has failed", table->name);
        if (table->table->state == TABLE_COPYING && table->lag_ms > max_lag_ms)
            return arena_printf(arena, "table %s is copying, and is %s behind", table->name,
                                status_lag_text(arena, table->lag_ms));
    }
    const struct output_state *slowest = delivery_slowest(&status->delivery);
    int64_t output_lag_ms = slowest ? delivery_lag_ms(&status->delivery, slowest) : 0;
    if (slowest && output_lag_ms > max_lag_ms)
        return arena_printf(arena, "output \"%s\" is %s behind", slowest->name,
                            status_lag_text(arena, output_lag_ms));
    return NULL;
}

const char *status_lag_text(struct arena *arena, int64_t lag_ms)
{
    if (lag_ms == UNKNOWN)
        return "unknown";
    if (lag_ms >= 60000)
        return show_duration(arena, lag_ms / 1000);
    return arena_printf(arena, "%.1fs", (double)lag_ms / 1000);
}

void status_free(struct status *status)
{
    checkpoint_free(&status->seen.inspection.checkpoint);
    arena_free(&status->arena);
    *status = (struct status){0};
}
