#include "verify/watch.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    FIRST_POLL_MS = 10,
    MAX_POLL_MS = 250,
    NO_AGENT_MS = 3000, /* for one that is starting or connecting again */
};

bool watch_connect(struct watch *watch, struct error *err)
{
    const struct verify_options *options = watch->options;
    if (!watch->source)
        watch->source = options->source->ops->connect(options->source, NULL, err);
    if (watch->source && !watch->sink)
        watch->sink = options->sink->ops->connect(options->sink, NULL, err);
    return watch->source && watch->sink;
}

void watch_disconnect(struct watch *watch)
{
    if (watch->source)
        watch->options->source->ops->close(watch->source);
    if (watch->sink)
        watch->options->sink->ops->close(watch->sink);
    watch->source = NULL;
    watch->sink = NULL;
    watch->continuous = false;
    mem_replace(&watch->quiet_until, NULL);
}

bool watch_look(struct watch *watch, struct error *err)
{
    struct inspection now;
    if (!watch->options->sink->ops->inspect(watch->sink, &now, err))
        return false;
    const char *before = watch->seen.checkpoint.position;
    const char *after = now.checkpoint.position;
    if (before && after && strcmp(before, after) != 0) {
        watch->moved_ms = 0;
        watch->stirred = false;
    }
    checkpoint_free(&watch->seen.checkpoint);
    watch->seen = now;
    return true;
}

/* Polling adds about a tenth to the time already spent. */
static void pause_since(int64_t started_ms)
{
    int64_t pause_ms = FIRST_POLL_MS + (clock_monotonic_ms() - started_ms) / 10;
    stop_sleep(NULL, pause_ms < MAX_POLL_MS ? pause_ms : MAX_POLL_MS);
}

static bool is_worth_waiting(struct watch *watch, struct error *err)
{
    if (!watch->moved_ms)
        watch->moved_ms = clock_monotonic_ms();
    int64_t stood_ms = clock_monotonic_ms() - watch->moved_ms;
    if (watch->seen.paused) {
        error_set(err, ERROR_TABLE, "the source has moved on, and the stream is paused");
        error_detail(err, "A difference cannot be told from a change that is yet to be applied.");
        return error_hint(err, "Run \"tailrace resume\", and verify again.");
    }
    if (!watch->seen.running && stood_ms >= NO_AGENT_MS) {
        error_set(err, ERROR_TABLE, "the source has moved on, and no agent is running");
        error_detail(err, "A difference cannot be told from a change that is yet to be applied.");
        return error_hint(err, "Start \"tailrace run\", and verify again.");
    }
    if (stood_ms < watch->options->patience_ms)
        return true;
    error_set(err, ERROR_TABLE, "the warehouse is behind the source, and is not catching up");
    return error_hint(err, "See \"tailrace status\" and the agent's log, or raise --timeout.");
}

/* A reset log reuses positions, so a stale checkpoint can look as if it were ahead. */
static bool check_continuous(struct watch *watch, struct error *err)
{
    if (!watch->continuous)
        watch->continuous = watch->options->source->ops->continues(
            watch->source, watch->seen.checkpoint.position, err);
    if (watch->continuous || err->kind != ERROR_GAP)
        return watch->continuous;
    err->kind = ERROR_TABLE;
    return error_hint(err, "Verify again once \"tailrace run\" has copied the tables anew.");
}

/* A log that holds no rows may still owe DDL, which would then be applied to repaired rows. */
static bool owes_ddl(const struct watch *watch)
{
    const struct table *table =
        watch->subject ? checkpoint_find(&watch->seen.checkpoint, watch->subject->name) : NULL;
    return table && table->schema && !schema_equal(schema_origin(table->schema), watch->subject);
}

/* Whether the sink has all that `goal` covers, even if no agent is there to move the checkpoint. */
static bool has_reached(struct watch *watch, const char *goal, bool *out, struct error *err)
{
    const struct source_ops *ops = watch->options->source->ops;
    const char *position = watch->seen.checkpoint.position;
    *out = position && ops->covers(position, goal);
    if (*out || !position || !ops->quiet || owes_ddl(watch))
        return true;
    *out = watch->quiet_until && ops->covers(watch->quiet_until, goal);
    if (*out || watch->stirred || (watch->seen.running && !watch->seen.paused))
        return true;
    if (!ops->quiet(watch->source, position, goal, out, err))
        return err->kind == ERROR_BUSY;
    watch->stirred = !*out;
    if (*out)
        mem_replace(&watch->quiet_until, goal);
    return true;
}

static bool await_position(struct watch *watch, const char *goal, struct error *err)
{
    for (int64_t started_ms = clock_monotonic_ms(); watch_look(watch, err);) {
        bool reached = false;
        if (!has_reached(watch, goal, &reached, err))
            break;
        if (reached) {
            watch->moved_ms = 0;
            return check_continuous(watch, err);
        }
        if (!is_worth_waiting(watch, err))
            break;
        pause_since(started_ms);
    }
    return false;
}

bool watch_await_sink(struct watch *watch, struct error *err)
{
    char *goal = watch->options->source->ops->position(watch->source, err);
    bool ok = goal && await_position(watch, goal, err);
    free(goal);
    return ok;
}

/* A log shows a transaction before its rows can be read, and the agent may read another host. */
bool watch_await_source(struct watch *watch, struct error *err)
{
    const struct source_ops *ops = watch->options->source->ops;
    if (!watch_look(watch, err))
        return false;
    const char *goal = watch->seen.checkpoint.position;
    int64_t started_ms = clock_monotonic_ms();
    do {
        char *position = ops->position(watch->source, err);
        if (!position)
            return false;
        bool covered = !goal || ops->covers(position, goal);
        free(position);
        if (covered)
            return true;
        pause_since(started_ms);
    } while (clock_monotonic_ms() - started_ms < watch->options->patience_ms);
    error_set(err, ERROR_TABLE, "the source lacks transactions that the warehouse has");
    return error_hint(err, "Verify against the server that the agent reads.");
}

bool watch_await_copy(struct watch *watch, struct table_name name, struct error *err)
{
    for (int64_t started_ms = clock_monotonic_ms();;) {
        const struct table *table = checkpoint_find(&watch->seen.checkpoint, name);
        if (!table || table->state != TABLE_COPYING || !watch->seen.running || watch->seen.paused ||
            clock_monotonic_ms() - started_ms >= watch->options->patience_ms)
            return true;
        pause_since(started_ms);
        if (!watch_look(watch, err))
            return false;
    }
}
