/* A round reads the suspects at the source between two notes of the sink's rows. The source has all
 * that the first note saw, and the second note has all that the source showed. So if nothing wrote
 * a row between the notes, the source must have shown just that row. */
#include "verify/rounds.h"

enum {
    ROUND_PAUSE_MS = 30,
};

/* Two proven rounds, because a position without GTIDs can be a moment ahead of what a read sees.
 * A row that comes and goes passes a likely round one time in four at most. */
static const struct judging JUDGING = {.proven = 8, .likely = 1, .enough = 16, .max_starts = 6};

static bool read_suspects(struct comparison *comparison, struct error *err)
{
    const struct source_audit_ops *source = comparison->source_ops;
    const struct sink_audit_ops *sink = comparison->sink_ops;
    if (!comparison->table.schema->key_count || comparison->table.hides_key)
        return source->read(comparison->source, (struct key_range){0}, sink->add_row,
                            comparison->sink, err);
    struct arena arena = {0};
    struct key_page page = {0};
    bool ok = true;
    do {
        arena_reset(&arena);
        ok = sink->keys(comparison->sink, &arena, &page, err) &&
             source->read_keys(comparison->source, &page, sink->add_row, comparison->sink, err);
        scan_show_progress(comparison);
    } while (ok && page.count);
    arena_free(&arena);
    return ok;
}

/* A table that is being copied stands still whatever the checkpoint says. */
static bool still_streams(const struct comparison *comparison, struct error *err)
{
    const struct table *table =
        checkpoint_find(&comparison->watch->seen.checkpoint, comparison->progress.table);
    return (table && table->state == TABLE_STREAMING && table->epoch == comparison->epoch) ||
           error_set(err, ERROR_STALE, "the table stopped streaming while it was compared");
}

static bool run_round(struct comparison *comparison, uint64_t *open, struct error *err)
{
    struct watch *watch = comparison->watch;
    const struct sink_audit_ops *sink = comparison->sink_ops;
    return sink->note(comparison->sink, err) && watch_await_source(watch, err) &&
           read_suspects(comparison, err) && sink->end_rows(comparison->sink, err) &&
           watch_await_sink(watch, err) && still_streams(comparison, err) &&
           sink->judge(comparison->sink, &JUDGING, open, err) &&
           comparison->source_ops->unchanged(comparison->source, err);
}

bool rounds_run(struct comparison *comparison, bool *refused, struct error *err)
{
    const struct sink_audit_ops *sink = comparison->sink_ops;
    struct error refusal;
    uint64_t open = 0;
    *refused = false;
    if (!sink->suspect(comparison->sink, &open, err) ||
        !comparison->source_ops->unchanged(comparison->source, err) ||
        (open && !watch_await_sink(comparison->watch, err)))
        return false;
    while (open) {
        if (!run_round(comparison, &open, err))
            return false;
        if (comparison->mends && !*refused && !sink->mend(comparison->sink, &open, &refusal)) {
            *err = refusal;
            if (refusal.kind != ERROR_TABLE && refusal.kind != ERROR_BUSY)
                return false;
            *refused = true;
            open = 1; /* those that it did write are to be judged */
        }
        scan_show_progress(comparison);
        stop_sleep(NULL, open ? ROUND_PAUSE_MS : 0);
    }
    if (*refused)
        *err = refusal;
    return true;
}
