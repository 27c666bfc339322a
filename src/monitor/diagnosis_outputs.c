#include "monitor/diagnosis_outputs.h"

#include <inttypes.h>

#include "model/show.h"

#define OUTPUT "output"

static const char *backlog(struct inquest *q, const struct output_state *output)
{
    int64_t lag_ms = delivery_lag_ms(&q->symptoms->status->delivery, output);
    return arena_printf(q->arena, "It is %s behind, with %" PRIu64 " event%s waiting.",
                        status_lag_text(q->arena, lag_ms), output->pending_events,
                        show_plural(output->pending_events));
}

bool diagnosis_journal_is_full(struct inquest *q)
{
    const struct delivery *delivery = &q->symptoms->status->delivery;
    const struct output_state *slowest = delivery_slowest(delivery);
    if (!delivery->journal.full)
        return false;
    const char *held =
        arena_printf(q->arena, "The journal holds %s, so capture waits. %s",
                     show_size(q->arena, delivery->journal.bytes), inquest_lag_and_deadline(q));
    if (!slowest)
        return inquest_found(q, "The journal is full.", held, "agent",
                             "Raise journal.max_size, make room on its disk, and reload.");
    return inquest_found(
        q,
        arena_printf(q->arena, "The journal is full, and waits for output \"%s\".", slowest->name),
        arena_printf(q->arena, "%s%s%s %s", backlog(q, slowest),
                     slowest->error ? " It cannot deliver: " : "",
                     slowest->error ? slowest->error : "", held),
        OUTPUT,
        "Mend it or speed it up. To gain time, raise journal.max_size and reload. To give up its "
        "events, take it out of the settings and reload.");
}

/* The one that has failed and is furthest behind, or else the slowest. */
static const struct output_state *worst_output(const struct delivery *delivery, size_t *failing)
{
    const struct output_state *worst = NULL;
    for (size_t i = 0; i < delivery->journal.output_count; i++) {
        const struct output_state *output = &delivery->journal.outputs[i];
        *failing += output->error != NULL;
        if (output->error && (!worst || output->pending_events > worst->pending_events))
            worst = output;
    }
    return worst ? worst : delivery_slowest(delivery);
}

const char *diagnosis_output_in_the_way(struct inquest *q)
{
    const struct delivery *delivery = &q->symptoms->status->delivery;
    size_t failing = 0;
    const struct output_state *output =
        delivery->journal.full ? delivery_slowest(delivery) : worst_output(delivery, &failing);
    if (!output || (!delivery->journal.full && !failing))
        return "";
    return arena_printf(q->arena,
                        delivery->journal.full
                            ? " The journal was full, and waited for output \"%s\".%s%s"
                            : " Output \"%s\" could not deliver.%s%s",
                        output->name, output->error ? " " : "", output->error ? output->error : "");
}

bool diagnosis_output_is_stuck(struct inquest *q)
{
    const struct delivery *delivery = &q->symptoms->status->delivery;
    size_t failing = 0;
    const struct output_state *output = worst_output(delivery, &failing);
    if (!output || (!failing && delivery_lag_ms(delivery, output) <= q->symptoms->max_lag_ms))
        return false;
    q->no_tables = true;
    const char *detail = arena_printf(
        q->arena, "%s They take %s of the journal's %s, and capture waits once that is full.",
        backlog(q, output), show_size(q->arena, output->pending_bytes),
        show_size(q->arena, delivery->journal.max_bytes));
    if (!failing)
        return inquest_found(q, arena_printf(q->arena, "Output \"%s\" is behind.", output->name),
                             detail, OUTPUT,
                             "Look at the other side's load and quotas, and the network to it. "
                             "After a large copy or a replay, it needs only time.");
    const char *more = failing > 1 ? arena_printf(q->arena, ", nor can %zu more", failing - 1) : "";
    return inquest_found(
        q, arena_printf(q->arena, "Output \"%s\" cannot deliver%s.", output->name, more),
        arena_printf(q->arena, "%s %s", output->error, detail), OUTPUT,
        "Do as the error says, and reload if that changes the settings. The agent keeps trying, "
        "and goes on from where the output stopped.");
}
