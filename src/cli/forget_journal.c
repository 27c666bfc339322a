#include "cli/forget_journal.h"

#include <inttypes.h>

#include "base/mem.h"
#include "cli/output.h"
#include "journal/erase.h"
#include "journal/journal.h"
#include "model/journaled.h"
#include "model/show.h"

struct pass {
    struct event_trace trace;
    bool live;
};

static enum erase_verdict survey(void *context, const struct event *event)
{
    event_trace_survey(&((struct pass *)context)->trace, event);
    return ERASE_NOTHING;
}

static enum erase_verdict judge(void *context, const struct event *event)
{
    static const enum erase_verdict VERDICTS[] = {
        [EVENT_STAYS] = ERASE_NOTHING,
        [EVENT_GOES] = ERASE_EVENT,
        [EVENT_KEEPS_KEY] = ERASE_VALUES,
        [EVENT_LOSES_BEFORE] = ERASE_BEFORE,
    };
    struct pass *pass = context;
    return VERDICTS[event_trace_judge(&pass->trace, event, pass->live)];
}

/* Another host, or another stream, may have a journal under the same path. */
static bool find_journal(const char *dir, uint64_t id, struct arena *arena, bool *there,
                         struct journal_forgetting *out, struct error *err)
{
    struct journal_state found;
    if (!journal_inspect(dir, arena, &found, err))
        return err->kind == ERROR_MISSING;
    *there = found.id == id;
    out->recipient_count = *there ? found.output_count : 0;
    out->recipients = arena_new(arena, out->recipient_count, sizeof *out->recipients);
    for (size_t i = 0; i < out->recipient_count; i++)
        out->recipients[i] = (struct recipient){.name = found.outputs[i].name,
                                                .delivered = found.outputs[i].delivered};
    return true;
}

/* A copy that is published or abandoned lies there until the agent's next sweep, with old values
 * under old names. One that began after the checkpoint was read has a higher epoch. */
static bool erase_spent_copies(const char *dir, const struct checkpoint *checkpoint,
                               struct arena *arena, struct error *err)
{
    uint64_t *kept = arena_new(arena, checkpoint->table_count, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if (table->state == TABLE_COPYING && !table->copy.parked_only)
            kept[count++] = table->epoch;
    }
    return journal_erase_copies(dir, kept, count, checkpoint->last_id, err);
}

/* The journal's rows count as the sink's own do, which is all there is to go by if it keeps none.
 */
static bool is_live(const struct forgetting *result, const struct sighting *seen)
{
    return result->live || (result->rests_on_table && seen->copies) ||
           (result->rests_on_copy && seen->staged);
}

static bool erase(const char *dir, struct pass *pass, struct forgetting *result,
                  struct erase_counts *counts, struct error *err)
{
    const struct sighting *seen = &pass->trace.seen;
    do {
        if (!journal_erase(dir, survey, pass, counts, err))
            return false;
    } while (event_trace_rewind(&pass->trace));
    pass->live = result->live = is_live(result, seen);
    return (!seen->events && !seen->staged) || journal_erase(dir, judge, pass, counts, err);
}

bool forget_journal(const char *dir, const struct checkpoint *checkpoint, struct table_name table,
                    const struct row_name *name, struct arena *arena, struct forgetting *result,
                    struct journal_forgetting *out, struct error *err)
{
    struct journal_state state;
    bool there = false;
    if (!checkpoint->journal.size)
        return true;
    if (!journal_state_unpack(buffer_span(&checkpoint->journal), arena, &state, err) ||
        (dir && !find_journal(dir, state.id, arena, &there, out, err)))
        return false;
    out->exists = dir || checkpoint_is_journaled(checkpoint);
    out->elsewhere = out->exists && !there;
    if (!there)
        return true;
    struct pass pass = {.trace = {.name = name,
                                  .is_checked = result->is_checked,
                                  .checkpoint = checkpoint,
                                  .table = table,
                                  .recipients = out->recipients,
                                  .recipient_count = out->recipient_count}};
    struct erase_counts counts = {0};
    bool ok =
        erase_spent_copies(dir, checkpoint, arena, err) && erase(dir, &pass, result, &counts, err);
    result->removed[PLACE_JOURNAL] = counts.events;
    result->removed[PLACE_STAGED] = counts.staged;
    out->stripped = counts.stripped;
    out->seen = pass.trace.seen;
    out->kept_deletion = pass.trace.kept_deletion;
    out->unsent = pass.trace.unsent;
    event_trace_free(&pass.trace);
    return ok;
}

bool forget_journal_is_complete(const struct journal_forgetting *journal)
{
    return !journal->elsewhere && !journal->seen.unsearched && !journal->unsent;
}

static void print_leftovers(const struct journal_forgetting *journal)
{
    if (journal->elsewhere)
        output_line("The stream's journal was not searched, as it is not here. Run forget again on "
                    "the agent's host, with its settings file or --journal.");
    if (journal->seen.unsearched)
        output_line("The journal has %" PRIu64 " event%s of the table that could not be searched: "
                    "the key's columns, types or masks were others then. They expire with "
                    "journal.keep.",
                    journal->seen.unsearched, show_plural(journal->seen.unsearched));
    if (journal->unsent)
        output_line("The journal keeps %" PRIu64 " event%s that an output has yet to send: with no "
                    "key, consumers need the values. Run forget again when it has caught up.",
                    journal->unsent, show_plural(journal->unsent));
    if (journal->kept_deletion)
        output_line("The key alone stays in one delete event, which an output has yet to send. Run "
                    "forget again when it has caught up.");
}

void forget_journal_print(const struct journal_forgetting *journal, const struct forgetting *result)
{
    if (journal->stripped)
        output_line("Removed the old values from %" PRIu64 " event%s of the journal.",
                    journal->stripped, show_plural(journal->stripped));
    print_leftovers(journal);
    for (size_t i = 0; i < journal->recipient_count; i++) {
        const struct recipient *output = &journal->recipients[i];
        if (output->passed)
            output_line("Output \"%s\" had already passed %" PRIu64 " of the row's events. What it "
                        "sent must be erased where it went.",
                        output->name, output->passed);
    }
    if (journal->exists && result->kept_deletion)
        output_line("The parked deletion will become an event with the key alone. To erase that "
                    "too, run forget again once the outputs have sent it.");
    if (journal->seen.copies && !result->live && !result->kept_deletion)
        output_line("No delete event will follow, so consumers that have the row keep it.");
}

json_t *forget_journal_json(const struct journal_forgetting *journal)
{
    if (!journal->exists)
        return json_null();
    json_t *outputs = mem_check(json_array());
    for (size_t i = 0; i < journal->recipient_count; i++)
        json_array_append_new(
            outputs, json_pack("{s:o, s:I}", "name", show_string(journal->recipients[i].name),
                               "passed_events", (json_int_t)journal->recipients[i].passed));
    return json_pack("{s:b, s:I, s:I, s:I, s:b, s:o}", "searched", !journal->elsewhere,
                     "stripped_events", (json_int_t)journal->stripped, "unsearched_events",
                     (json_int_t)journal->seen.unsearched, "unsent_events",
                     (json_int_t)journal->unsent, "kept_deletion", journal->kept_deletion,
                     "outputs", outputs);
}
