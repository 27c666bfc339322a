#include "output/shift.h"

#include <stdlib.h>

#include "base/mem.h"
#include "output/batch.h"
#include "output/history_file.h"
#include "output/selector.h"

enum {
    MAX_READS = 100000, /* for one batch, so the cursor moves even if nothing is selected */
    IDLE_MS = 250,      /* how soon an idle output notices a replay */
};

struct shift {
    const struct route *route;
    struct journal_cursor *cursor;
    struct journal_reader *reader;
    struct history history;
    struct selector *selector;
    struct batch batch;
    struct publisher *publisher; /* NULL until there is something to send */

    const struct event *waiting; /* selected, and left over from the last batch */
    uint64_t stored;
};

struct shift *shift_open(const struct route *route, struct journal_cursor *cursor,
                         struct error *err)
{
    struct journal_reader *reader = journal_cursor_read(cursor, err);
    if (!reader)
        return NULL;
    struct shift *shift = mem_new(1, sizeof *shift);
    *shift = (struct shift){.route = route,
                            .cursor = cursor,
                            .reader = reader,
                            .stored = journal_reader_passed(reader)};
    shift->selector = selector_new(
        (struct viewpoint){route->output, route->mask_key, &shift->history, route->present});
    batch_open(&shift->batch, route->output, route->ops, route->stream);
    if (history_load(route->journal_dir, route->output->name, journal_reader_id(reader),
                     &shift->history, err))
        return shift;
    shift_close(shift);
    return NULL;
}

void shift_close(struct shift *shift)
{
    if (!shift)
        return;
    if (shift->publisher)
        shift->route->ops->close(shift->publisher);
    batch_close(&shift->batch);
    selector_free(shift->selector);
    history_free(&shift->history);
    journal_reader_close(shift->reader);
    free(shift);
}

/* Fills the batch, and raises *covered to the last sequence that it accounts for. After a failure
 * the batch holds what came before. */
static bool gather(struct shift *shift, uint64_t *covered, struct error *err)
{
    for (unsigned reads = 0; reads < MAX_READS; reads++) {
        if (!shift->waiting) {
            const struct event *event = NULL;
            if (!journal_read(shift->reader, &event, err) ||
                (event && !selector_apply(shift->selector, event, &shift->waiting, err)))
                return false;
            if (!event) {
                *covered = journal_reader_passed(shift->reader);
                return true;
            }
        }
        enum batch_outcome outcome =
            shift->waiting ? batch_add(&shift->batch, shift->waiting, err) : BATCH_TOOK;
        if (outcome != BATCH_TOOK)
            return outcome == BATCH_FULL;
        shift->waiting = NULL;
        *covered = journal_reader_passed(shift->reader);
    }
    return true;
}

/* After a failure, lowers *covered to just before the first message that may not have arrived. */
static bool send_batch(struct shift *shift, uint64_t *covered, struct stop *stop, struct error *err)
{
    const struct route *route = shift->route;
    const struct batch *batch = &shift->batch;
    size_t taken = 0;
    if (!batch->count)
        return true;
    if (!shift->publisher)
        shift->publisher = route->ops->open(route->output, route->stream, err);
    if (shift->publisher &&
        route->ops->send(shift->publisher, batch->messages, batch->count, &taken, stop, err))
        return true;
    if (taken < batch->count)
        *covered = batch->sequences[taken] - 1;
    return false;
}

bool shift_step(struct shift *shift, struct stop *stop, bool *advanced, struct error *err)
{
    const struct route *route = shift->route;
    uint64_t covered = shift->stored;
    struct error obstacle;
    *advanced = false;
    batch_clear(&shift->batch);
    bool is_clear = gather(shift, &covered, &obstacle);
    if (!history_save(route->journal_dir, route->output->name, &shift->history, err))
        return false;
    bool sent = send_batch(shift, &covered, stop, err);
    if (covered > shift->stored) {
        if (!journal_cursor_store(shift->cursor, covered, err))
            return false;
        shift->stored = covered;
        *advanced = true;
    }
    if (sent && !is_clear)
        *err = obstacle;
    if (sent && is_clear && !*advanced)
        journal_reader_wait(shift->reader, IDLE_MS, stop);
    return sent && is_clear;
}
