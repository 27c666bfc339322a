#include "cli/barrier.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/map.h"

enum {
    RESURVEY_MS = 1000,
};

static bool connect_source(struct barrier *barrier, struct error *err)
{
    if (!barrier->source_conn)
        barrier->source_conn = barrier->source->ops->connect(barrier->source, barrier->stop, err);
    return barrier->source_conn != NULL;
}

/* Returns false, for callers that have failed. */
static bool drop_source(struct barrier *barrier)
{
    if (barrier->source_conn)
        barrier->source->ops->close(barrier->source_conn);
    barrier->source_conn = NULL;
    return false;
}

static bool drop_sink(struct barrier *barrier)
{
    if (barrier->sink_conn)
        barrier->sink->ops->close(barrier->sink_conn);
    barrier->sink_conn = NULL;
    return false;
}

static bool take_survey(struct barrier *barrier, struct survey *out, struct error *err)
{
    barrier->surveyed_ms = clock_monotonic_ms();
    if (connect_source(barrier, err) &&
        barrier->source->ops->survey(barrier->source_conn, out, err))
        return true;
    arena_free(&out->arena);
    *out = (struct survey){0};
    return drop_source(barrier);
}

static bool inspect(struct barrier *barrier, struct error *err)
{
    const struct sink_ops *ops = barrier->sink->ops;
    checkpoint_free(&barrier->seen.checkpoint);
    barrier->seen = (struct inspection){0};
    if (!barrier->sink_conn)
        barrier->sink_conn = ops->connect(barrier->sink, barrier->stop, err);
    if (barrier->sink_conn && ops->inspect(barrier->sink_conn, &barrier->seen, err))
        return true;
    return drop_sink(barrier);
}

static bool position_reached(const struct barrier *barrier, struct error *err)
{
    const struct source_ops *ops = barrier->source->ops;
    const char *position = barrier->seen.checkpoint.position;
    if (!barrier->seen.exists || !position)
        return error_set(err, ERROR_RETRY, "the stream has not started yet");
    if (ops->covers(position, barrier->goal.position))
        return true;
    char *at = ops->describe(position);
    char *goal = ops->describe(barrier->goal.position);
    error_set(err, ERROR_RETRY, "the stream is behind the source");
    error_detail(err, "It is at %s, and must reach %s.", at, goal);
    free(at);
    free(goal);
    return false;
}

static bool copies_published(const struct checkpoint *checkpoint, struct error *err)
{
    const struct table *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if ((table->state == TABLE_COPYING || table->denied == DENIED_UNEXPLAINED) && count++ == 0)
            first = table;
    }
    if (!first)
        return true;
    error_set(err, ERROR_RETRY, "the copy of %s.%s is not published yet", first->db, first->name);
    return count > 1 && error_detail(err, "%zu tables are being copied.", count);
}

static bool tables_known(const struct barrier *barrier, struct error *err)
{
    for (size_t i = 0; i < barrier->goal.table_count; i++) {
        struct table_name name = barrier->goal.tables[i];
        const struct table *table = checkpoint_find(&barrier->seen.checkpoint, name);
        if (table && table->state != TABLE_DROPPED)
            continue;
        error_set(err, ERROR_RETRY, "the stream has not taken up %s.%s", name.db, name.table);
        return error_hint(err, "Check that the agent has the same tables setting.");
    }
    return true;
}

/* Tables that have appeared since the first survey are not added: they could keep coming. */
static bool forget_vanished_tables(struct barrier *barrier, struct error *err)
{
    struct survey now = {0};
    if (!take_survey(barrier, &now, err))
        return false;
    struct map present = {0};
    struct buffer key = {0};
    for (size_t i = 0; i < now.table_count; i++) {
        table_name_key(now.tables[i], &key);
        map_put(&present, key.bytes, key.size, &now.tables[i]);
    }
    struct survey *goal = &barrier->goal;
    size_t kept = 0;
    for (size_t i = 0; i < goal->table_count; i++) {
        table_name_key(goal->tables[i], &key);
        if (map_get(&present, key.bytes, key.size))
            goal->tables[kept++] = goal->tables[i];
    }
    goal->table_count = kept;
    buffer_free(&key);
    map_free(&present, NULL);
    arena_free(&now.arena);
    return true;
}

static bool tables_taken_up(struct barrier *barrier, struct error *err)
{
    if (tables_known(barrier, err))
        return true;
    return clock_monotonic_ms() - barrier->surveyed_ms >= RESURVEY_MS &&
           forget_vanished_tables(barrier, err) && tables_known(barrier, err);
}

/* A log that was reset or restored reuses positions, so a stale checkpoint can look as if it were
 * ahead. */
static bool checkpoint_is_current(struct barrier *barrier, struct error *err)
{
    if (!connect_source(barrier, err))
        return false;
    if (barrier->source->ops->continues(barrier->source_conn, barrier->seen.checkpoint.position,
                                        err))
        return true;
    if (err->kind == ERROR_GAP)
        err->kind = ERROR_RETRY; /* an agent mends it by copying again */
    return drop_source(barrier);
}

bool barrier_reached(struct barrier *barrier, struct error *err)
{
    if (!barrier->goal.position && !take_survey(barrier, &barrier->goal, err))
        return false;
    if (!inspect(barrier, err))
        return false;
    if (position_reached(barrier, err) && copies_published(&barrier->seen.checkpoint, err) &&
        tables_taken_up(barrier, err))
        return checkpoint_is_current(barrier, err);
    if (barrier->seen.paused)
        error_hint(err, "The stream is paused; run \"tailrace resume\".");
    else if (!barrier->seen.running)
        error_hint(err, "No agent is running; start one with \"tailrace run\".");
    return false;
}

void barrier_close(struct barrier *barrier)
{
    drop_source(barrier);
    drop_sink(barrier);
    arena_free(&barrier->goal.arena);
    checkpoint_free(&barrier->seen.checkpoint);
}
