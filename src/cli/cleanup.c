#include <inttypes.h>

#include "cli/arguments.h"
#include "cli/chores.h"
#include "cli/output.h"
#include "upkeep/pause_limit.h"

struct order {
    const struct arguments *arguments;
    bool retry;
    bool force;
    bool resolve;
    const char *note;
    struct pause_verdict pause;
};

static bool read_order(const struct arguments *arguments, struct order *out, struct error *err)
{
    *out = (struct order){.arguments = arguments,
                          .retry = arguments_get(arguments, "--retry") != NULL,
                          .force = arguments_get(arguments, "--force") != NULL,
                          .resolve = arguments_get(arguments, "--resolve") != NULL,
                          .note = arguments_get(arguments, "--note")};
    if (out->retry && out->resolve)
        return error_set(err, ERROR_USAGE, "give --retry or --resolve, not both");
    if (out->force && !out->retry)
        return error_set(err, ERROR_USAGE, "--force goes with --retry");
    if (out->note && !out->resolve)
        return error_set(err, ERROR_USAGE, "--note goes with --resolve");
    if ((out->resolve || out->force) && arguments->operand_count == 0) {
        error_set(err, ERROR_USAGE, "%s needs a clean-up's number",
                  out->resolve ? "--resolve" : "--force");
        return error_hint(err, "\"tailrace cleanup\" lists them.");
    }
    return true;
}

static bool is_named(struct arena *arena, const struct cleanup *cleanup, const char *operand)
{
    return strcmp(operand, arena_printf(arena, "%" PRId64, cleanup->id)) == 0;
}

/* Moves those that are named to the front, and leaves out the rest. */
static bool choose(const struct arguments *arguments, struct chores *chores, struct error *err)
{
    struct cleanup *cleanups = chores->cleanups;
    size_t chosen = 0;
    for (size_t operand = 0; operand < arguments->operand_count; operand++) {
        const char *name = arguments->operands[operand];
        size_t i = 0;
        while (i < chores->count && !is_named(&chores->upkeep.arena, &cleanups[i], name))
            i++;
        if (i == chores->count) {
            error_set(err, ERROR_USAGE, "there is no clean-up \"%s\"", name);
            return error_hint(err, "\"tailrace cleanup\" lists them, with their numbers.");
        }
        if (i >= chosen) {
            struct cleanup named = cleanups[i];
            cleanups[i] = cleanups[chosen];
            cleanups[chosen++] = named;
        }
    }
    if (chosen)
        chores->count = chosen;
    return true;
}

static bool carry_out(struct order *order, struct chores *chores, struct error *err)
{
    struct upkeep *upkeep = &chores->upkeep;
    bool ok = choose(order->arguments, chores, err);
    for (size_t i = 0; ok && i < chores->count; i++) {
        struct cleanup *cleanup = &chores->cleanups[i];
        struct outcome *outcome = &chores->outcomes[i];
        if (order->resolve)
            ok = cleanup_resolve(upkeep, cleanup, order->note, outcome, err);
        else if (order->retry)
            ok = cleanup_attempt(upkeep, cleanup, order->force, outcome, err);
        else
            ok = cleanup_examine(upkeep, cleanup, outcome, err);
    }
    if (ok && order->retry && upkeep->source && order->arguments->operand_count == 0)
        return pause_limit_enforce(upkeep, &order->pause, err);
    return ok;
}

static enum exit_status report(const struct invocation *invocation, struct order *order,
                               struct chores *chores)
{
    bool enforced = order->pause.result == PAUSE_ENFORCED;
    bool ok = !chores_remain(chores) && order->pause.result != PAUSE_UNKNOWN;
    if (order->pause.result == PAUSE_UNKNOWN) {
        error_context(&order->pause.failure, "cannot hold the paused stream's slot to its limits");
        output_failure(&order->pause.failure);
    }
    if (invocation->json) {
        output_json(json_pack("{s:b, s:o, s:b}", "ok", ok, "cleanups", chores_json(chores),
                              "paused_slot_dropped", enforced));
    } else {
        if (enforced)
            output_line("Dropped slot %s, as %s. \"tailrace resume\" will copy every table again.",
                        chores->upkeep.terms->name, order->pause.why);
        if (chores->count == 0)
            output_line("No clean-up is parked.");
        chores_print(chores);
    }
    return ok || !order->retry ? STATUS_OK : STATUS_PROBLEM;
}

static enum exit_status clean_up(const struct invocation *invocation)
{
    struct error err;
    struct order order;
    if (!read_order(invocation->arguments, &order, &err))
        return output_failure(&err);
    struct servers servers;
    servers_open(&servers, invocation->settings);
    struct sink *sink = servers.sink;
    struct sink_conn *conn = sink->ops->connect(sink, NULL, &err);
    struct chores chores;
    bool ok = conn && chores_open(&chores, invocation, sink, conn, &err) &&
              carry_out(&order, &chores, &err);
    enum exit_status status = ok ? report(invocation, &order, &chores) : output_failure(&err);
    if (conn) {
        chores_close(&chores);
        sink->ops->close(conn);
    }
    servers_close(&servers);
    return status;
}

const struct command cleanup_command = {
    .name = "cleanup",
    .operands = "[NUMBER...]",
    .summary = "list, retry or resolve slots that drop-stream could not remove",
    .description =
        "Lists the slots that dropped streams have left at a PostgreSQL source, with\n"
        "the attempts, the last reason and the SQL to run by hand. It never drops, or\n"
        "prints SQL for, a slot that a live stream uses. --retry exits 3 if one stays.\n"
        "With no number, it also drops the slot of a pause that has passed its limits.\n",
    .examples = "  tailrace cleanup -c tailrace.conf\n"
                "  tailrace cleanup -c tailrace.conf --retry\n"
                "  tailrace cleanup -c tailrace.conf --resolve 7 --note 'the server is retired'\n",
    .options =
        (const struct option_spec[]){
            {"--retry", NULL, "try again now", NULL},
            {"--force", NULL, "with --retry: also if the slot has moved on since", NULL},
            {"--resolve", NULL, "mark it resolved, in the audit table", NULL},
            {"--note", "TEXT", "with --resolve: what was done", NULL},
            {0},
        },
    .required = PART_WAREHOUSE,
    .run = clean_up,
};
