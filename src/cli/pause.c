/* `pause` and `resume`. */
#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/servers.h"
#include "config/units.h"
#include "model/show.h"
#include "monitor/status.h"

#define DEFAULT_TIMEOUT "30s"

enum {
    POLL_MS = 50,
    GRACE_MS = 2000, /* for a statement that is under way at the time-out */
};

struct order {
    const struct invocation *invocation;
    bool pause;
    int64_t timeout_ms;
    struct time_limit limit;
    bool stored;
    bool changed;
    struct control_state state;
    struct status status; /* while the stream was paused */
};

/* Only for what is said of the slot, so state that is locked or damaged is no failure. */
static bool note_status(struct order *order, const struct servers *servers, struct sink_conn *conn,
                        struct error *err)
{
    return status_gather(servers->source, servers->sink, conn, servers->settings->stream,
                         &order->status, err) ||
           err->kind == ERROR_BUSY ||
           (err->kind == ERROR_DATA && servers->sink->ops->rollback(conn, err));
}

static bool store_and_await(struct order *order, const struct sink_control_ops *ops,
                            struct sink_conn *conn, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + order->timeout_ms;
    struct control_state *state = &order->state;
    if (!ops->look(conn, state, err))
        return false;
    if (!state->exists)
        return selection_refuse_stream(order->invocation, err);
    order->stored = ops->set_paused(conn, order->pause, &order->changed, err);
    while (order->stored && ops->look(conn, state, err)) {
        if (state->obeyed || state->paused != order->pause || clock_monotonic_ms() >= deadline_ms)
            return true;
        stop_sleep(order->limit.stop, POLL_MS);
    }
    return false;
}

static bool carry_out(struct order *order, struct error *err)
{
    struct servers servers;
    servers_open(&servers, order->invocation->settings);
    const struct sink_ops *ops = servers.sink->ops;
    time_limit_open(&order->limit, NULL, order->timeout_ms + GRACE_MS);
    struct sink_conn *conn = ops->connect(servers.sink, order->limit.stop, err);
    bool ok = conn && (order->pause || note_status(order, &servers, conn, err)) &&
              store_and_await(order, ops->control, conn, err) &&
              (!order->pause || !order->state.obeyed || note_status(order, &servers, conn, err));
    if (!ok && stop_is_raised(order->limit.stop)) {
        error_set(err, ERROR_RETRY, "%s did not answer in time",
                  sink_keeps_rows(servers.sink) ? "the warehouse" : "the journal's local.db");
        error_hint(err, "\"tailrace status\" tells whether the stream is paused. It is safe to "
                        "try again.");
    }
    if (conn)
        ops->close(conn);
    time_limit_close(&order->limit);
    servers_close(&servers);
    return ok;
}

static void explain(const struct order *order)
{
    struct error err;
    if (order->state.paused != order->pause) {
        error_set(&err, ERROR_BUSY, "someone else has %s the stream meanwhile",
                  order->pause ? "resumed" : "paused");
        error_hint(&err, "The table %s says who.",
                   order->invocation->settings->warehouse.text ? "_tailrace.audit"
                                                               : "audit in local.db");
    } else {
        error_set(&err, ERROR_BUSY, "timed out: the %s is stored, but the agent has not answered",
                  order->pause ? "pause" : "resume");
        if (order->pause)
            error_detail(&err, "No more changes are applied, but it may still be copying, or "
                               "connected to the source.");
        error_hint(&err,
                   "It may be frozen, or in a long statement. Run this again to wait longer.");
    }
    output_failure(&err);
}

static void tell_of_slot(struct order *order)
{
    struct status *status = &order->status;
    const struct slot_terms *terms = &status->seen.slot;
    int64_t drop_us = order->pause ? status_slot_drop_us(status) : 0;
    if (status->seen.inspection.slot_given_up)
        output_line("The pause passed its limits and cost the stream its slot, so every table will "
                    "be copied again.");
    else if (drop_us)
        output_line("The source keeps WAL for slot %s. A running agent drops the slot on %s, or "
                    "once it holds %s.",
                    terms->name, show_time(&status->arena, drop_us),
                    show_size(&status->arena, (uint64_t)terms->max_pause_bytes));
}

static enum exit_status steer(const struct invocation *invocation, bool pause)
{
    struct error err;
    struct order order = {.invocation = invocation, .pause = pause};
    const char *timeout = arguments_get(invocation->arguments, "--timeout");
    if (!units_parse(QUANTITY_DURATION, timeout ? timeout : DEFAULT_TIMEOUT, &order.timeout_ms,
                     &err)) {
        error_context(&err, "--timeout");
        return output_failure(&err);
    }
    if (!carry_out(&order, &err)) {
        status_free(&order.status);
        return output_failure(&err);
    }
    const struct control_state *state = &order.state;
    const char *stream = invocation->settings->stream;
    bool ok = state->obeyed && state->paused == pause;
    if (!ok)
        explain(&order);
    if (invocation->json)
        output_json(json_pack("{s:s, s:b, s:s, s:b}", "stream", stream, "ok", ok, "state",
                              state->paused    ? "paused"
                              : state->running ? "running"
                                               : "stopped",
                              "changed", order.changed));
    else if (ok && pause)
        output_line("Stream %s %s paused. \"tailrace resume\" lets it go on.", stream,
                    order.changed ? "is" : "was already");
    else if (ok)
        output_line("Stream %s %s.%s", stream, order.changed ? "is resumed" : "was not paused",
                    state->running ? "" : " No agent is running; start one with \"tailrace run\".");
    if (ok && !invocation->json)
        tell_of_slot(&order);
    status_free(&order.status);
    return ok ? STATUS_OK : STATUS_PROBLEM;
}

static enum exit_status pause_stream(const struct invocation *invocation)
{
    return steer(invocation, true);
}

static enum exit_status resume_stream(const struct invocation *invocation)
{
    return steer(invocation, false);
}

static const struct option_spec OPTIONS[] = {
    {"--timeout", "DURATION", "how long to wait for the agent; " DEFAULT_TIMEOUT " if not given",
     NULL},
    {0},
};

const struct command pause_command = {
    .name = "pause",
    .summary = "stop applying and copying until \"resume\"",
    .description =
        "Returns once the stream commits nothing more, its copies have stopped and it\n"
        "has let go of the source. The pause is kept with the stream, so it outlasts\n"
        "restarts, and the agent need not be running. Exits 3 on time-out. If the\n"
        "source purges its log meanwhile, the stream resumes at a gap. A PostgreSQL\n"
        "source's slot is dropped at the limits of source.slot; \"status\" has the date.\n",
    .examples = "  tailrace pause -c tailrace.conf\n",
    .options = OPTIONS,
    .required = PART_WAREHOUSE,
    .run = pause_stream,
};

const struct command resume_command = {
    .name = "resume",
    .summary = "let a paused stream go on",
    .description = "Returns once the agent, if one is running, has taken the stream up again.\n"
                   "Exits 3 on time-out.\n",
    .examples = "  tailrace resume -c tailrace.conf && tailrace wait -c tailrace.conf\n",
    .options = OPTIONS,
    .required = PART_WAREHOUSE,
    .run = resume_stream,
};
