#include <inttypes.h>

#include "cli/arguments.h"
#include "cli/output.h"
#include "config/nearest.h"
#include "journal/cursor.h"
#include "journal/journal.h"
#include "model/show.h"

struct move {
    const char *output;
    struct journal_start start;
    uint64_t was; /* the cursor, before and after */
    uint64_t is;
};

static bool check_name(const struct settings *settings, const char *name, struct error *err)
{
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < settings->outputs.count; i++) {
        if (strcmp(settings->outputs.items[i].name, name) == 0)
            return true;
        nearest_offer(&nearest, settings->outputs.items[i].name);
    }
    error_set(err, ERROR_USAGE, "the settings have no output \"%.64s\"", name);
    return nearest.best ? error_hint(err, "Did you mean \"%s\"?", nearest.best)
                        : error_hint(err, "Give the agent's settings file with -c.");
}

static bool parse_move(const struct invocation *invocation, struct move *out, struct error *err)
{
    const struct arguments *arguments = invocation->arguments;
    const char *from = arguments_get(arguments, "--from");
    if (arguments->operand_count != 1 || !from) {
        error_set(err, ERROR_USAGE, "replay takes one output's name, and --from");
        return error_hint(err, "For example: tailrace replay crm --from 2025-01-31T09:00:00Z");
    }
    out->output = arguments->operands[0];
    return check_name(invocation->settings, out->output, err) &&
           (journal_start_parse(from, &out->start, err) || error_context(err, "--from"));
}

static bool make_move(const struct settings *settings, struct move *move, struct error *err)
{
    const char *dir = settings->journal_dir;
    if (!journal_check_owner(dir, settings->stream, err))
        return false;
    struct journal_reader *reader = journal_reader_open(dir, move->start, (struct span){0}, err);
    if (!reader)
        return false;
    move->is = journal_reader_passed(reader);
    bool ok = journal_cursor_peek(dir, move->output, &move->was, err) &&
              journal_cursor_move(dir, move->output, journal_reader_id(reader), move->is, err);
    journal_reader_close(reader);
    return ok;
}

static enum exit_status replay(const struct invocation *invocation)
{
    struct move move = {0};
    struct error err;
    if (!parse_move(invocation, &move, &err) || !make_move(invocation->settings, &move, &err))
        return output_failure(&err);
    uint64_t repeated = move.was > move.is ? move.was - move.is : 0;
    uint64_t skipped = move.is > move.was ? move.is - move.was : 0;
    if (invocation->json)
        output_json(json_pack("{s:s, s:s, s:I, s:I}", "stream", invocation->settings->stream,
                              "output", move.output, "repeated", (json_int_t)repeated, "skipped",
                              (json_int_t)skipped));
    else if (repeated)
        output_line("Output %s goes back by %" PRIu64 " event%s of the journal.", move.output,
                    repeated, show_plural(repeated));
    else if (skipped)
        output_line("Output %s skips %" PRIu64 " event%s that it had not sent.", move.output,
                    skipped, show_plural(skipped));
    else
        output_line("Output %s is at that place already.", move.output);
    return STATUS_OK;
}

const struct command replay_command = {
    .name = "replay",
    .operands = "OUTPUT",
    .summary = "have an output send events again",
    .description = "Moves an output's cursor in the journal: back to send events again, with the\n"
                   "same ids, or forward to skip some. The agent may be running or stopped.\n",
    .examples = "  tailrace replay -c tailrace.conf crm --from 2025-01-31T09:00:00Z\n"
                "  tailrace replay -c tailrace.conf bus --from start\n",
    .options =
        (const struct option_spec[]){
            {"--from", "WHERE", "a version, an ISO 8601 time, start or end", NULL},
            {0},
        },
    .required = PART_JOURNAL,
    .run = replay,
};
