#include "verify/verify.h"

#include "base/clock.h"
#include "base/log.h"
#include "model/journaled.h"
#include "verify/rounds.h"

enum {
    MAX_TRIES = 8, /* at a table that DDL or locks keep getting in the way of */
    MAX_RETRY_MS = 2000,
};

/* A verdict that outlives its comparison. It has no name while there is none. */
struct outcome {
    struct verdict verdict;
    struct arena arena;
    struct schema *schema;
    struct error obstacle;
    bool mended_in_place; /* as far as that could be done */
};

static void outcome_obstruct(struct outcome *outcome, const struct error *obstacle)
{
    outcome->obstacle = *obstacle;
    outcome->verdict.obstacle = &outcome->obstacle;
}

static void outcome_free(struct outcome *outcome)
{
    arena_free(&outcome->arena);
    schema_release(outcome->schema);
}

static bool refuse_state(const struct table *table, bool paused, struct error *err)
{
    if (!table || table->state == TABLE_DROPPED) {
        error_set(err, ERROR_TABLE, "the stream has not taken it up");
        return error_hint(err, "Check that the agent has the same tables setting, and restart it "
                               "if the table was made with the source's log turned off.");
    }
    if (table->state == TABLE_COPYING) {
        error_set(err, ERROR_TABLE, "it is being copied");
        if (paused)
            error_detail(err, "The stream is paused, so that waits for \"tailrace resume\".");
        return error_hint(err, "Verify it again after \"tailrace wait\".");
    }
    error_set(err, ERROR_TABLE, "it has failed");
    return error_detail(err, "%s", table->error ? table->error : "");
}

/* The source has no such table. True if the stream agrees. */
static bool confirm_dropped(struct watch *watch, struct table_name name, bool last_try,
                            struct error *err)
{
    if (!watch_await_sink(watch, err))
        return false;
    const struct table *table = checkpoint_find(&watch->seen.checkpoint, name);
    if (!table || table->state == TABLE_DROPPED)
        return true;
    error_set(err, last_try ? ERROR_TABLE : ERROR_STALE,
              "the source has no such table, and its log does not say so");
    return error_hint(err, "Run `tailrace resnapshot` for the table.");
}

/* Tables that are equal need no agent, so a stream that cannot catch up only matters, as `lag`,
 * once something is amiss. */
static bool open_sink(struct comparison *comparison, bool again, struct error *err)
{
    struct watch *watch = comparison->watch;
    struct table_name name = comparison->progress.table;
    struct error lag;
    bool caught_up = watch_await_sink(watch, &lag);
    if (!caught_up && lag.kind != ERROR_TABLE) {
        *err = lag;
        return false;
    }
    if (again && !watch_await_copy(watch, name, err))
        return false;
    const struct table *table = checkpoint_find(&watch->seen.checkpoint, name);
    if (table && table->state == TABLE_STREAMING) {
        comparison->epoch = table->epoch;
        comparison->mends =
            watch->options->repair && !checkpoint_is_journaled(&watch->seen.checkpoint);
        if (!comparison->source_ops->present ||
            comparison->source_ops->present(comparison->source, table->schema, &comparison->table,
                                            err))
            comparison->sink = comparison->sink_ops->open(
                watch->sink, table->id, comparison->table.schema, comparison->share, err);
    } else {
        refuse_state(table, watch->seen.paused, err);
    }
    if (comparison->sink)
        return true;
    if (!caught_up && err->kind == ERROR_TABLE && (!table || table->state == TABLE_STREAMING))
        *err = lag;
    return false;
}

static bool give_verdict(struct comparison *comparison, struct error *refusal, struct outcome *out,
                         struct error *err)
{
    struct verdict verdict = {
        .name = comparison->progress.table,
        .schema = comparison->table.schema,
        .sampled = comparison->share < 1,
        .rows = comparison->source_rows,
    };
    if (!comparison->sink_ops->report(comparison->sink, VERIFY_MAX_DIFFERENCES, &out->arena,
                                      &verdict.tally, &verdict.differences,
                                      &verdict.difference_count, err))
        return false;
    out->verdict = verdict;
    out->schema = schema_hold(comparison->table.schema);
    out->mended_in_place = comparison->mends;
    if (refusal) {
        error_context(refusal, "it cannot be repaired");
        error_hint(refusal, "Remove the constraint, trigger or lock that stands in the way in the "
                            "warehouse, and repair again.");
        outcome_obstruct(out, refusal);
    }
    return true;
}

static bool compare(struct comparison *comparison, bool again, struct outcome *out,
                    struct error *err)
{
    comparison->share = comparison->table.can_split ? comparison->watch->options->share : 1;
    bool refused = false;
    if (open_sink(comparison, again, err) && scan_table(comparison, err) &&
        rounds_run(comparison, &refused, err)) {
        struct error refusal = refused ? *err : (struct error){0};
        return give_verdict(comparison, refused ? &refusal : NULL, out, err);
    }
    /* DDL that the warehouse has followed can fail a statement there in many ways. */
    struct error since;
    if (err->kind == ERROR_TABLE &&
        !comparison->source_ops->unchanged(comparison->source, &since) && since.kind == ERROR_STALE)
        *err = since;
    return false;
}

static bool try_table(struct watch *watch, const struct verify_progress *progress, unsigned try,
                      struct outcome *out, struct error *err)
{
    if (!watch_connect(watch, err))
        return false;
    struct comparison comparison = {
        .watch = watch,
        .source_ops = watch->options->source->ops->audit,
        .sink_ops = watch->options->sink->ops->audit,
        .progress = *progress,
        .started_ms = clock_monotonic_ms(),
    };
    comparison.source =
        comparison.source_ops->open(watch->source, progress->table, &comparison.table, err);
    if (!comparison.source)
        return err->kind == ERROR_MISSING && confirm_dropped(watch, progress->table, try > 2, err);
    watch->subject = comparison.table.schema;
    bool ok = compare(&comparison, try > 1, out, err);
    watch->subject = NULL;
    comparison.sink_ops->close(comparison.sink);
    comparison.source_ops->close(comparison.source);
    return ok;
}

static bool judge_table(struct watch *watch, const struct verify_progress *progress,
                        struct outcome *out, struct error *err)
{
    int64_t delay_ms = 0;
    for (unsigned try = 1; !try_table(watch, progress, try, out, err); try++) {
        watch_disconnect(watch);
        bool passing = err->kind == ERROR_STALE || err->kind == ERROR_BUSY;
        if (!passing && err->kind != ERROR_TABLE)
            return false;
        if (!passing || try == MAX_TRIES) {
            out->verdict.name = progress->table;
            outcome_obstruct(out, err);
            break;
        }
        log_info("%s.%s starts again: %s", progress->table.db, progress->table.table, err->message);
        stop_sleep(NULL, backoff_next(&delay_ms, MAX_RETRY_MS));
    }
    return true;
}

/* Asks for a copy of the table, and tells whether it is still to be made when the wait ends. */
static bool copy_again(struct watch *watch, struct table_name name, bool *pending,
                       struct error *err)
{
    const struct table *table = checkpoint_find(&watch->seen.checkpoint, name);
    if ((table &&
         !watch->options->sink->ops->request(watch->sink, &(struct request){table->id}, 1, err)) ||
        !watch_look(watch, err) || !watch_await_copy(watch, name, err))
        return false;
    table = checkpoint_find(&watch->seen.checkpoint, name);
    *pending = table && table->state == TABLE_COPYING;
    return true;
}

static void conclude_copy(struct outcome *outcome, const struct outcome *after)
{
    struct verdict *verdict = &outcome->verdict;
    struct error obstacle = after->obstacle;
    if (after->verdict.obstacle) {
        error_context(&obstacle, "its new copy was not checked");
        outcome_obstruct(outcome, &obstacle);
    } else if (after->verdict.difference_count) {
        error_set(&obstacle, ERROR_TABLE, "it still differs after a new copy");
        error_hint(&obstacle, "Find the trigger or the session that writes it in the warehouse.");
        outcome_obstruct(outcome, &obstacle);
    } else {
        verdict->tally.mended =
            verdict->tally.missing + verdict->tally.extra + verdict->tally.changed;
        for (size_t i = 0; i < verdict->difference_count; i++)
            verdict->differences[i].mended = true;
    }
}

/* The journal may lack what the warehouse lacked, and only the agent can write to it. The rows are
 * left as they are until then, so that the copy finds the extra ones, for consumers to delete. */
static bool repair_by_copy(struct watch *watch, const struct verify_progress *progress,
                           struct outcome *outcome, struct error *err)
{
    bool pending = false;
    log_info("%s.%s is repaired by a new copy, so that the journal's consumers get it too",
             progress->table.db, progress->table.table);
    if (!copy_again(watch, progress->table, &pending, err))
        return false;
    struct outcome after = {0};
    bool ok = pending || judge_table(watch, progress, &after, err);
    if (pending) {
        struct error obstacle;
        error_set(&obstacle, ERROR_TABLE, "a new copy is to repair it, and is not published yet");
        error_hint(&obstacle, "%s, and verify again after \"tailrace wait\".",
                   watch->seen.paused    ? "Run \"tailrace resume\""
                   : watch->seen.running ? "Let it finish"
                                         : "Start \"tailrace run\"");
        outcome_obstruct(outcome, &obstacle);
    } else if (ok) {
        conclude_copy(outcome, &after);
    }
    outcome_free(&after);
    return ok;
}

static bool verify_table(struct watch *watch, const struct verify_progress *progress,
                         struct error *err)
{
    const struct verify_options *options = watch->options;
    struct outcome outcome = {0};
    bool ok = judge_table(watch, progress, &outcome, err);
    if (ok && options->repair && !outcome.mended_in_place && outcome.verdict.difference_count)
        ok = repair_by_copy(watch, progress, &outcome, err);
    if (ok && outcome.verdict.name.db)
        options->on_verdict(options->context, &outcome.verdict);
    outcome_free(&outcome);
    return ok;
}

static bool is_listed(const struct verify_options *options, struct table_name name)
{
    for (size_t i = 0; i < options->table_count; i++)
        if (table_name_equal(options->tables[i], name))
            return true;
    return false;
}

/* Leaves in the survey only the tables that were not asked for by name. */
static bool find_unlisted(struct watch *watch, struct survey *survey, struct error *err)
{
    if (!watch_connect(watch, err) ||
        !watch->options->source->ops->survey(watch->source, survey, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < survey->table_count; i++)
        if (!is_listed(watch->options, survey->tables[i]))
            survey->tables[kept++] = survey->tables[i];
    survey->table_count = kept;
    return true;
}

bool verify_run(const struct verify_options *options, struct error *err)
{
    struct watch watch = {.options = options};
    struct survey unlisted = {0};
    bool ok = !options->whole_stream || find_unlisted(&watch, &unlisted, err);
    size_t listed = options->table_count;
    size_t count = listed + unlisted.table_count;
    for (size_t i = 0; ok && i < count; i++) {
        struct verify_progress progress = {
            .table = i < listed ? options->tables[i] : unlisted.tables[i - listed],
            .tables_done = i,
            .tables_left = count - i,
        };
        ok = verify_table(&watch, &progress, err);
    }
    watch_disconnect(&watch);
    checkpoint_free(&watch.seen.checkpoint);
    arena_free(&unlisted.arena);
    return ok;
}
