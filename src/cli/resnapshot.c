#include "base/mem.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/servers.h"
#include "model/show.h"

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
            json_array_append_new(names, show_string(selection->names[i]));
    if (invocation->json) {
        output_json(json_pack("{s:s, s:o, s:b}", "stream", invocation->settings->stream, "tables",
                              names, "paused", selection->seen.paused));
        return;
    }
    for (size_t i = 0; i < json_array_size(names); i++)
        output_line("%s will be copied again%s.", json_string_value(json_array_get(names, i)),
                    selection->seen.paused    ? " after \"tailrace resume\": the stream is paused"
                    : selection->seen.running ? ""
                                              : " when the agent next runs");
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
              selection_choose(invocation, &selection, err) &&
              send_requests(sink->ops, conn, &selection, err);
    sink->ops->close(conn);
    if (ok)
        print_result(invocation, &selection);
    selection_free(&selection);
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
                   "is kept with the stream, so the agent need not be running. The tables stay\n"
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
