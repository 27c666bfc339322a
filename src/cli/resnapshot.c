#include "base/mem.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/servers.h"
#include "config/nearest.h"

struct selection {
    struct arena arena;
    struct inspection seen;
    const char **names; /* for each of the checkpoint's tables */
    bool *chosen;
};

static bool refuse_name(const struct selection *selection, const char *typed, struct error *err)
{
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    struct nearest nearest = {.typed = typed};
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        if (checkpoint->tables[i]->state != TABLE_DROPPED) {
            nearest_offer(&nearest, selection->names[i]);
            nearest_offer_as(&nearest, checkpoint->tables[i]->name, selection->names[i]);
        } else if (strcmp(selection->names[i], typed) == 0) {
            error_set(err, ERROR_USAGE, "table \"%s\" was dropped at the source", typed);
            return error_hint(err, "It is copied again if it comes back.");
        }
    }
    error_set(err, ERROR_USAGE, "the stream has no table \"%s\"", typed);
    return nearest.best && error_hint(err, "Did you mean \"%s\"?", nearest.best);
}

/* Chooses the tables that are shown as `name`, or if that is NULL, that match `pattern`. */
static bool choose(struct selection *selection, const char *name, struct table_name pattern)
{
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    bool found = false;
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if (table->state != TABLE_DROPPED &&
            (name ? strcmp(selection->names[i], name) == 0
                  : filter_pattern_matches(pattern, table_name_of(table), false)))
            found = selection->chosen[i] = true;
    }
    return found;
}

/* A name just as `status` shows it, or else patterns. */
static bool choose_operand(struct selection *selection, const char *operand, struct error *err)
{
    if (choose(selection, operand, (struct table_name){0}))
        return true;
    struct patterns patterns = {0};
    if (!patterns_parse(&selection->arena, operand, &patterns, err) || patterns.count == 0)
        return refuse_name(selection, operand, err);
    for (size_t i = 0; i < patterns.count; i++)
        if (!choose(selection, NULL, patterns.items[i]))
            return refuse_name(selection, output_table_name(&selection->arena, patterns.items[i]),
                               err);
    return true;
}

static bool choose_tables(const struct invocation *invocation, struct selection *selection,
                          struct error *err)
{
    if (!selection->seen.exists) {
        error_set(err, ERROR_USAGE, "stream \"%s\" has never run in this warehouse",
                  invocation->settings->stream);
        return error_hint(err, "Check the stream's name. Its first \"run\" copies every table.");
    }
    const struct arguments *arguments = invocation->arguments;
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    size_t count = checkpoint->table_count;
    selection->names = arena_new(&selection->arena, count, sizeof *selection->names);
    selection->chosen = arena_new(&selection->arena, count, sizeof *selection->chosen);
    for (size_t i = 0; i < count; i++) {
        const struct table *table = checkpoint->tables[i];
        selection->names[i] = output_table_name(&selection->arena, table_name_of(table));
        selection->chosen[i] = arguments->operand_count == 0 && table->state != TABLE_DROPPED;
    }
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (!choose_operand(selection, arguments->operands[i], err))
            return false;
    return true;
}

static bool send_requests(const struct sink_ops *ops, struct sink_conn *conn,
                          struct selection *selection, struct error *err)
{
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    struct request *requests =
        arena_new(&selection->arena, checkpoint->table_count, sizeof *requests);
    size_t count = 0;
    for (size_t i = 0; i < checkpoint->table_count; i++)
        if (selection->chosen[i])
            requests[count++].table_id = checkpoint->tables[i]->id;
    return count == 0 || ops->request(conn, requests, count, err);
}

static void print_result(const struct invocation *invocation, const struct selection *selection)
{
    json_t *names = mem_check(json_array());
    for (size_t i = 0; i < selection->seen.checkpoint.table_count; i++)
        if (selection->chosen[i])
            json_array_append_new(names, output_string(selection->names[i]));
    if (invocation->json) {
        output_json(
            json_pack("{s:s, s:o}", "stream", invocation->settings->stream, "tables", names));
        return;
    }
    for (size_t i = 0; i < json_array_size(names); i++)
        output_line("%s will be copied again%s.", json_string_value(json_array_get(names, i)),
                    selection->seen.running ? "" : " when the agent next runs");
    if (json_array_size(names) == 0)
        output_line("The stream has no tables to copy.");
    json_decref(names);
}

static bool request_copies(const struct invocation *invocation, struct sink *sink,
                           struct error *err)
{
    struct sink_conn *conn = sink->ops->connect(sink, NULL, err);
    if (!conn)
        return false;
    struct selection selection = {0};
    bool ok = sink->ops->inspect(conn, &selection.seen, err) &&
              choose_tables(invocation, &selection, err) &&
              send_requests(sink->ops, conn, &selection, err);
    sink->ops->close(conn);
    if (ok)
        print_result(invocation, &selection);
    checkpoint_free(&selection.seen.checkpoint);
    arena_free(&selection.arena);
    return ok;
}

static enum exit_status resnapshot(const struct invocation *invocation)
{
    struct error err;
    bool all = arguments_get(invocation->arguments, "--all") != NULL;
    if (all == (invocation->arguments->operand_count > 0)) {
        error_set(&err, ERROR_USAGE, "resnapshot takes either table names or --all");
        error_hint(&err, "For example: tailrace resnapshot shop.orders");
        return output_failure(&err);
    }
    struct servers servers;
    servers_open(&servers, invocation->settings);
    bool ok = request_copies(invocation, servers.sink, &err);
    servers_close(&servers);
    return ok ? STATUS_OK : output_failure(&err);
}

const struct command resnapshot_command = {
    .name = "resnapshot",
    .operands = "TABLE...|--all",
    .summary = "have tables copied again",
    .description = "Asks for new copies of tables, named as db.table or by patterns. The request\n"
                   "is kept in the warehouse, so the agent need not be running. The tables stay\n"
                   "readable, and \"wait\" returns once the copies are published.\n",
    .examples = "  tailrace resnapshot -c tailrace.conf shop.orders shop.customers\n"
                "  tailrace resnapshot -c tailrace.conf --all\n",
    .options =
        (const struct option_spec[]){
            {"--all", NULL, "copy every table", NULL},
            {0},
        },
    .required = PART_WAREHOUSE,
    .run = resnapshot,
};
