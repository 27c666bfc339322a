#include "pipeline/forget.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "cli/arguments.h"
#include "cli/forget_journal.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/servers.h"
#include "config/nearest.h"
#include "config/units.h"
#include "model/journaled.h"
#include "model/show.h"
#include "shape/shape.h"

#define DEFAULT_TIMEOUT "30s"
#define EXAMPLE "For example: tailrace forget shop.customers --key id=42"

struct job {
    const struct invocation *invocation;
    const char *table; /* as it was typed */
    struct servers servers;
    struct arena arena;
    struct row_name row;
    int64_t timeout_ms;
    struct inspection seen;
    struct forgetting result;
    struct journal_forgetting journal;
};

static bool parse_value(void *context, struct schema *schema, size_t column, const char *text,
                        struct arena *arena, struct value *out, struct error *err)
{
    if (shape_value(context, schema, column, text, arena, out, err))
        return true;
    /* Bytes as the mysql client prints them. */
    if (strncmp(text, "0x", 2) == 0 &&
        shape_value(context, schema, column, arena_printf(arena, "\\x%s", text + 2), arena, out,
                    err))
        return true;
    return !err->hint[0] &&
           error_hint(err, "Write a number as -12.50, bytes as 0x00ff, bits as 101, "
                           "and a time as \"2024-12-31 23:59:59\".");
}

static bool add_key(struct job *job, const char *pair, struct error *err)
{
    struct row_name *row = &job->row;
    size_t size = strcspn(pair, "=");
    if (!size || !pair[size]) {
        error_set(err, ERROR_USAGE, "--key takes a column, \"=\" and a value");
        return error_hint(err, EXAMPLE);
    }
    const char *column = arena_copy(&job->arena, pair, size);
    for (size_t i = 0; i < row->count; i++) {
        if (strcmp(row->columns[i], column) == 0) {
            error_set(err, ERROR_USAGE, "--key gives column \"%s\" twice", column);
            return error_hint(err, "Run forget once for each row.");
        }
    }
    row->columns[row->count] = column;
    row->texts[row->count++] = pair + size + 1;
    return true;
}

static bool parse_arguments(struct job *job, struct error *err)
{
    const struct arguments *arguments = job->invocation->arguments;
    if (arguments->operand_count != 1 || !arguments_get(arguments, "--key") ||
        strchr(arguments->operands[0], '=')) {
        error_set(err, ERROR_USAGE,
                  "forget takes one table, and a --key for each column of its key");
        return error_hint(err, EXAMPLE);
    }
    job->table = arguments->operands[0];
    job->row = (struct row_name){
        .columns = (const char **)arena_new(&job->arena, arguments->option_count, sizeof(char *)),
        .texts = (const char **)arena_new(&job->arena, arguments->option_count, sizeof(char *)),
        .parse = parse_value,
        .context = &job->servers.shape_options,
    };
    for (size_t i = 0; i < arguments->option_count; i++)
        if (strcmp(arguments->options[i].spec->name, "--key") == 0 &&
            !add_key(job, arguments->options[i].value, err))
            return false;
    const char *timeout = arguments_get(arguments, "--timeout");
    return units_parse(QUANTITY_DURATION, timeout ? timeout : DEFAULT_TIMEOUT, &job->timeout_ms,
                       err) ||
           error_context(err, "--timeout");
}

/* Unlike other commands, it takes dropped tables, and no patterns. */
static bool find_table(struct job *job, const struct table **out, struct error *err)
{
    const struct checkpoint *checkpoint = &job->seen.checkpoint;
    if (!job->seen.exists)
        return selection_refuse_stream(job->invocation, err);
    struct nearest nearest = {.typed = job->table};
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        const char *name = show_table_name(&job->arena, table_name_of(table));
        if (strcmp(name, job->table) == 0) {
            *out = table;
            return true;
        }
        nearest_offer(&nearest, name);
        nearest_offer_as(&nearest, table->name, name);
    }
    error_set(err, ERROR_USAGE, "the stream has no table \"%s\"", job->table);
    return nearest.best && error_hint(err, "Did you mean \"%s\"?", nearest.best);
}

static bool erase(struct job *job, const struct table *table, struct error *err)
{
    struct sink *sink = job->servers.sink;
    const struct checkpoint *checkpoint = &job->seen.checkpoint;
    if (!forget_row(sink, table->id, &job->row, checkpoint_is_journaled(checkpoint),
                    job->timeout_ms, &job->result, err))
        return false;
    if (!forget_journal(job->invocation->settings->journal_dir, checkpoint, table_name_of(table),
                        &job->row, &job->arena, &job->result, &job->journal, err))
        return error_context(err, "the row may still be in the journal");
    struct error unrecorded;
    if (!forget_record_journal(sink, table->id, &job->result, &unrecorded))
        log_warn("the audit trail lacks what was removed from the journal: %s", unrecorded.message);
    return true;
}

static bool carry_out(struct job *job, struct error *err)
{
    struct sink *sink = job->servers.sink;
    struct sink_conn *conn = sink->ops->connect(sink, NULL, err);
    if (!conn)
        return false;
    const struct table *table = NULL;
    bool ok = sink->ops->inspect(conn, &job->seen, err) && find_table(job, &table, err);
    sink->ops->close(conn);
    return ok && table && (erase(job, table, err) || error_context(err, "%s", job->table));
}

static bool is_complete(const struct job *job)
{
    return !job->result.live && !job->result.unsearched &&
           forget_journal_is_complete(&job->journal);
}

static void print_json(const struct job *job)
{
    const struct forgetting *result = &job->result;
    json_t *removed = mem_check(json_object());
    for (enum place place = 0; place < PLACE_COUNT; place++)
        json_object_set_new(removed, place_name(place),
                            json_integer((json_int_t)result->removed[place]));
    output_json(
        json_pack("{s:s, s:o, s:o, s:s, s:b, s:b, s:o, s:b, s:I, s:I, s:o, s:o}", "stream",
                  job->invocation->settings->stream, "table", show_string(job->table), "target",
                  show_string(result->target), "state", table_state_name(result->state), "ok",
                  is_complete(job), "live", result->live, "removed", removed, "kept_deletion",
                  result->kept_deletion, "abandoned_copies", (json_int_t)result->abandoned_copies,
                  "spent_parked_bytes", (json_int_t)result->spent_bytes, "unsearched",
                  show_string(result->unsearched), "journal", forget_journal_json(&job->journal)));
}

static void print_removals(const struct job *job)
{
    static const struct {
        const char *what;
        const char *where; /* NULL for the table */
    } places[PLACE_COUNT] = {
        [PLACE_TABLE] = {"row", NULL},
        [PLACE_HISTORY] = {"past state", NULL},
        [PLACE_SOFT_DELETES] = {"soft-deleted row", NULL},
        [PLACE_COPY] = {"row", "the table's unpublished copy"},
        [PLACE_PARKED] = {"change", "the table's parked changes"},
        [PLACE_PREPARED] = {"change", "prepared transactions"},
        [PLACE_JOURNAL] = {"event", "the journal"},
        [PLACE_STAGED] = {"row", "the journal's unpublished copy"},
    };
    const struct forgetting *result = &job->result;
    bool any = !is_complete(job) || result->kept_deletion || job->journal.kept_deletion ||
               job->journal.stripped;
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        uint64_t count = result->removed[place];
        if (count)
            output_line("Removed %" PRIu64 " %s%s from %s.", count, places[place].what,
                        show_plural(count),
                        places[place].where ? places[place].where : result->target);
        any = any || count;
    }
    if (!any)
        output_line("Nothing of %s has that key. It is compared exactly, letter case included.",
                    job->table);
    if (result->abandoned_copies)
        output_line("Removed the rows of the table's abandoned copies.");
    if (result->spent_bytes)
        output_line("Removed %" PRIu64 " bytes of parked changes that no table needs any more.",
                    result->spent_bytes);
}

static void print_remarks(const struct job *job)
{
    const struct forgetting *result = &job->result;
    if (result->unsearched)
        output_line("%s may have the row, and was not searched: the stream made it, but no longer "
                    "writes it. Delete the row there with SQL, or drop that table.",
                    result->unsearched);
    forget_journal_print(&job->journal, result);
    if (result->live) {
        output_line("The row is kept in its present state: as far as the stream knows, the source "
                    "still has it.");
        output_line("Delete it there, run \"tailrace wait\", and forget it again.");
        return;
    }
    if (result->kept_deletion)
        output_line("The key alone stays in one parked deletion until the copy is published.");
    if (result->state == TABLE_FAILED || result->state == TABLE_DROPPED)
        output_line("The table is %s. If the source still has the row, a new copy brings it back.",
                    table_state_name(result->state));
    else if (result->state == TABLE_COPYING && job->seen.running && !job->seen.paused)
        output_line("The table is copying. If the source still has the row, the copy brings it.");
    else if (!job->seen.running || job->seen.paused)
        output_line("The stream is %s. Changes that it has yet to read may bring the row back.",
                    job->seen.paused ? "paused" : "stopped");
}

static enum exit_status forget(const struct invocation *invocation)
{
    struct job job = {.invocation = invocation};
    struct error err;
    servers_open(&job.servers, invocation->settings);
    enum exit_status status = STATUS_OK;
    if (!parse_arguments(&job, &err) || !carry_out(&job, &err)) {
        status = output_failure(&err);
    } else if (invocation->json) {
        print_json(&job);
    } else {
        print_removals(&job);
        print_remarks(&job);
    }
    servers_close(&job.servers);
    checkpoint_free(&job.seen.checkpoint);
    if (!is_complete(&job))
        status = STATUS_PROBLEM;
    free(job.result.target);
    free(job.result.unsearched);
    arena_free(&job.arena);
    return status;
}

const struct command forget_command = {
    .name = "forget",
    .operands = "TABLE",
    .summary = "erase one row from all that tailrace keeps",
    .description = "Erases a row from history, soft deletes, the journal, parked changes,\n"
                   "unpublished copies, and a table that is dropped or failed. Give its key as\n"
                   "the source has it. With a journal, run it on the agent's host.\n"
                   "Delete the row at the source and run \"wait\" first: of a row that is still\n"
                   "there, only the past states are erased, and the exit status is 3.\n",
    .examples = "  tailrace forget -c tailrace.conf shop.customers --key id=42\n"
                "  tailrace forget -c tailrace.conf shop.items --key order_id=7 --key line=2\n",
    .options =
        (const struct option_spec[]){
            {"--key", "COL=VALUE...", "a column of the row's key; give one for each", NULL},
            {"--timeout", "DURATION",
             "how long to wait for a busy table; " DEFAULT_TIMEOUT " if not given", NULL},
            {0},
        },
    .required = PART_WAREHOUSE | PART_MASK_KEY,
    .run = forget,
};
