#include "monitor/delivery.h"

#include "base/mem.h"
#include "model/show.h"

bool delivery_read(const struct checkpoint *checkpoint, bool running, int64_t now_us,
                   struct arena *arena, struct delivery *out, struct error *err)
{
    struct journal_state journal;
    *out = (struct delivery){.is_stopped = !running};
    if (checkpoint->journal.size == 0)
        return true;
    if (!journal_state_unpack(buffer_span(&checkpoint->journal), arena, &journal, err))
        return false;
    /* A stream that has gone on without its journal still stores the last mark. */
    if (journal.position && checkpoint->position &&
        strcmp(journal.position, checkpoint->position) != 0)
        return true;
    out->has_journal = true;
    out->journal = journal;
    out->lags_ms = arena_new(arena, journal.output_count + 1, sizeof *out->lags_ms);
    for (size_t i = 0; i < journal.output_count; i++) {
        int64_t since_us = journal.outputs[i].pending_since_us;
        if (journal.outputs[i].pending_events && since_us > 0 && since_us < now_us)
            out->lags_ms[i] = (now_us - since_us) / 1000;
    }
    return true;
}

void delivery_age(struct delivery *delivery, int64_t elapsed_ms)
{
    for (size_t i = 0; i < delivery->journal.output_count; i++)
        if (delivery->journal.outputs[i].pending_events)
            delivery->lags_ms[i] += elapsed_ms;
}

const struct output_state *delivery_slowest(const struct delivery *delivery)
{
    const struct output_state *slowest = NULL;
    for (size_t i = 0; i < delivery->journal.output_count; i++) {
        const struct output_state *output = &delivery->journal.outputs[i];
        if (output->pending_events > (slowest ? slowest->pending_events : 0))
            slowest = output;
    }
    return slowest;
}

int64_t delivery_lag_ms(const struct delivery *delivery, const struct output_state *output)
{
    return delivery->lags_ms[output - delivery->journal.outputs];
}

const char *delivery_state_name(const struct delivery *delivery, const struct output_state *output)
{
    return output->error ? "failing" : delivery->is_stopped ? "stopped" : "delivering";
}

uint64_t delivery_kept_events(const struct delivery *delivery)
{
    const struct journal_state *journal = &delivery->journal;
    return journal->first && journal->first <= journal->last ? journal->last - journal->first + 1
                                                             : 0;
}

static json_t *output_json(const struct delivery *delivery, const struct output_state *output)
{
    return json_pack("{s:o, s:s, s:f, s:I, s:I, s:o}", "name", show_string(output->name), "state",
                     delivery_state_name(delivery, output), "lag_seconds",
                     (double)delivery_lag_ms(delivery, output) / 1000, "pending_events",
                     (json_int_t)output->pending_events, "pending_bytes",
                     (json_int_t)output->pending_bytes, "error", show_string(output->error));
}

static json_t *journal_json(const struct delivery *delivery)
{
    const struct journal_state *journal = &delivery->journal;
    if (!delivery->has_journal)
        return json_null();
    return json_pack("{s:I, s:I, s:b, s:I, s:o}", "bytes", (json_int_t)journal->bytes, "max_bytes",
                     (json_int_t)journal->max_bytes, "full", journal->full, "events",
                     (json_int_t)delivery_kept_events(delivery), "version",
                     journal->last ? json_integer(journal->version) : json_null());
}

void delivery_add_json(const struct delivery *delivery, json_t *status)
{
    json_t *outputs = mem_check(json_array());
    for (size_t i = 0; i < delivery->journal.output_count; i++)
        json_array_append_new(outputs, output_json(delivery, &delivery->journal.outputs[i]));
    json_object_set_new(status, "journal", journal_json(delivery));
    json_object_set_new(status, "outputs", outputs);
}
