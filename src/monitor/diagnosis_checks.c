#include "monitor/diagnosis_checks.h"

#include <ctype.h>
#include <inttypes.h>

#include "model/show.h"
#include "monitor/diagnosis_outputs.h"
#include "monitor/diagnosis_slots.h"

#define SOURCE "source"
#define WAREHOUSE "warehouse"
#define JOURNAL "journal"
#define AGENT "agent"

#define text(inquest, ...) arena_printf((inquest)->arena, __VA_ARGS__)

static const char *sink_name(const struct inquest *q)
{
    return sink_keeps_rows(q->symptoms->sink) ? WAREHOUSE : JOURNAL;
}

static const char *cause_of(struct inquest *q, const struct error *err)
{
    return text(q, "%s.%s%s", err->message, *err->detail ? " " : "", err->detail);
}

/* What is wrong with single tables must not hide a slot that fills a disk. */
static bool fails_checks(struct inquest *q, const struct report *report, const char *server)
{
    bool parked = q->symptoms->status && q->symptoms->status->cleanup_count;
    for (const struct finding *finding = report->first; finding; finding = finding->next)
        if (finding->status == FINDING_FAIL && !(parked && finding->one_table))
            return inquest_found(q,
                                 text(q, "The %s fails its check \"%s\".", server, finding->name),
                                 finding->detail, server, finding->fix);
    return false;
}

static bool source_fails(struct inquest *q)
{
    return q->symptoms->exam && fails_checks(q, &q->symptoms->exam->source, SOURCE);
}

static bool warehouse_failed(struct inquest *q, const struct error *err)
{
    if (!sink_keeps_rows(q->symptoms->sink))
        return inquest_found(q, "The stream's state cannot be read.", cause_of(q, err), JOURNAL,
                             *err->hint ? err->hint
                                        : "See that journal.dir is right, and on this host.");
    return inquest_found(q, "The warehouse cannot be reached or read.", cause_of(q, err), WAREHOUSE,
                         *err->hint
                             ? err->hint
                             : "See that the server is up, that warehouse.url has its host and "
                               "port, and that no firewall keeps this host out.");
}

/* A locked state is left to the check that can name the holder. */
static bool warehouse_is_away(struct inquest *q)
{
    const struct symptoms *symptoms = q->symptoms;
    return !symptoms->status && (!symptoms->conn || symptoms->failure->kind != ERROR_BUSY) &&
           warehouse_failed(q, symptoms->failure);
}

static bool is_active(const struct status *status)
{
    return status->seen.inspection.running && !status->seen.inspection.paused;
}

/* An agent that is reading has passed the position that the source was asked about. */
static bool has_gap(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    for (size_t i = 0; i < status->table_count; i++) {
        const struct table *table = status->tables[i].table;
        if (table_is_held(table) && status->log.state != LOG_KEPT)
            return inquest_found(
                q, "The stream is held at a gap in the source's log.", table->error, AGENT,
                "Bring back the server or the log that has the missing changes, or copy "
                "every table again with: tailrace resnapshot --all");
    }
    if (status->log.state != LOG_GONE || (is_active(status) && !status->waiting_for))
        return false;
    return inquest_found(
        q, "The source's log has a gap after the stream's position.",
        cause_of(q, &status->log.error), AGENT,
        text(q,
             "Bring back the server or the log that has the missing changes. Otherwise a "
             "running agent copies every table again; with on_gap = \"hold\" it waits "
             "for \"tailrace resnapshot --all\".%s%s",
             *status->log.error.hint ? " " : "", status->log.error.hint));
}

/* Whether it can go into a command line as it is. */
static bool is_plain(const char *name)
{
    while (isalnum((unsigned char)*name) || *name == '_' || *name == '.')
        name++;
    return !*name;
}

static bool has_failed_table(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    const struct table_status *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < status->table_count; i++) {
        const struct table *table = status->tables[i].table;
        if (table->state == TABLE_FAILED && !table_is_held(table) && count++ == 0)
            first = &status->tables[i];
    }
    if (!first)
        return false;
    q->only_failed = true;
    const char *more = count > 1 ? text(q, ", and %zu more", count - 1) : "";
    return inquest_found(
        q, text(q, "Table %s has failed%s.", first->name, more), first->table->error,
        first->table->failed_in_sink ? sink_name(q) : SOURCE,
        first->table->denied == DENIED_BY_SOURCE || first->table->denied == DENIED_BY_SINK
            ? "Make the grant that the error names. A running agent then copies the table."
            : text(q, "Do as the error says, and then run: tailrace resnapshot %s",
                   is_plain(first->name) ? first->name : "TABLE"));
}

static const char *blocked_for(struct inquest *q, const struct blocker *blocker)
{
    const struct status *status = q->symptoms->status;
    for (size_t i = 0; status && i < status->table_count; i++) {
        const struct table_status *table = &status->tables[i];
        if (table->table->id != blocker->table_id || !table->table->copy.locked_out)
            continue;
        q->only_id = blocker->table_id;
        return text(q, "The table is %s behind, and its changes are parked while the others flow.",
                    status_lag_text(q->arena, table->lag_ms));
    }
    if (blocker->waited_ms != UNKNOWN)
        return text(q, "The agent has waited %s for it in this try.",
                    status_lag_text(q->arena, blocker->waited_ms));
    q->only_id = blocker->table_id;
    return "Nothing can be written there until it lets go.";
}

static bool is_blocked(struct inquest *q)
{
    const struct symptoms *symptoms = q->symptoms;
    const struct status *status = symptoms->status;
    const struct checkpoint none = {0};
    struct blocker blocker;
    struct error err;
    if (!symptoms->sink->ops->report->blocker(symptoms->conn,
                                              status ? &status->seen.inspection.checkpoint : &none,
                                              q->arena, &blocker, &err)) {
        q->out->conn_failed = true;
        return warehouse_failed(q, &err);
    }
    if (!blocker.who)
        return !status && inquest_found(q, "The stream's state in the warehouse was locked.",
                                        "The session that held the lock has just let go.",
                                        WAREHOUSE, "Take no locks in schema _tailrace.");
    const char *age = blocker.transaction_ms == UNKNOWN
                          ? "Its transaction's age shows only to members of pg_read_all_stats."
                          : text(q, "Its transaction has been open for %s.",
                                 status_lag_text(q->arena, blocker.transaction_ms));
    return inquest_found(
        q,
        text(q, "In the warehouse, %s blocks the stream with a lock%s%s.", blocker.who,
             blocker.object ? " on " : "", blocker.object ? blocker.object : ""),
        text(q, "%s %s", blocked_for(q, &blocker), age), WAREHOUSE,
        text(q, "Have it commit or roll back, or end it with: %s", blocker.remedy));
}

static bool is_late(const struct symptoms *symptoms)
{
    const struct status *status = symptoms->status;
    if (status->lag_ms != UNKNOWN)
        return status->lag_ms > symptoms->max_lag_ms;
    return status->waiting_for || status->seen.elected_ms > symptoms->max_lag_ms;
}

/* While the stream flows, the checks fail only for the role that asks. */
static bool warehouse_fails(struct inquest *q)
{
    const struct symptoms *symptoms = q->symptoms;
    return symptoms->exam && (!symptoms->status->seen.inspection.running || is_late(symptoms)) &&
           fails_checks(q, &symptoms->exam->sink, sink_name(q));
}

static bool has_no_agent(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    const struct inspection *seen = &status->seen.inspection;
    if (seen->running)
        return false;
    const char *summary = text(q, "No agent is running stream \"%s\".", status->stream);
    const char *start = text(q, "Start \"tailrace run\", or its service%s.",
                             seen->paused ? ", and run \"tailrace resume\", as it is paused" : "");
    if (!status->seen.agent_host)
        return inquest_found(
            q, summary,
            "It has never run here. \"tailrace status --all\" lists the streams that have.", AGENT,
            start);
    return inquest_found(q, summary,
                         text(q, "The last was %s, whose log may say why it ended. %s%s",
                              inquest_agent_name(q), inquest_lag_and_deadline(q),
                              diagnosis_output_in_the_way(q)),
                         AGENT, start);
}

static bool is_paused(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    return status->seen.inspection.paused &&
           inquest_found(q,
                         text(q, "Stream \"%s\" has been paused since %s.", status->stream,
                              status->paused_since),
                         inquest_lag_and_deadline(q), AGENT, "Run: tailrace resume");
}

static const char *trend(struct inquest *q, const struct window *window)
{
    if (window->advance_ms < 0)
        return "";
    int64_t gained_ms = window->advance_ms - window->length_ms;
    if (gained_ms <= 0)
        return ", and is not gaining";
    double left_ms =
        (double)q->symptoms->status->lag_ms * (double)window->length_ms / (double)gained_ms;
    return text(q, ", and is gaining: it should catch up in %s",
                show_duration(q->arena, (int64_t)(left_ms / 1000) + 1));
}

static bool is_slow(struct inquest *q, const char *summary)
{
    const struct status *status = q->symptoms->status;
    const struct window *window = &status->seen.inspection.checkpoint.gauges.window;
    int64_t waited_percent = 100 * window->waited_ms / window->length_ms;
    bool reading = waited_percent > 50;
    const char *detail = text(
        q, "It applies %.0f changes a second%s. It spends %" PRId64 "%% of its time %s.%s",
        status->changes_per_s, trend(q, window), reading ? waited_percent : 100 - waited_percent,
        reading ? "waiting for the source's log" : text(q, "writing to the %s", sink_name(q)),
        inquest_deadline(q));
    if (reading)
        return inquest_found(
            q, summary, detail, SOURCE,
            "Look at the source's load and disk, the network to it, and the agent's CPU. "
            "A very large transaction must arrive whole before any of it is applied.");
    if (!sink_keeps_rows(q->symptoms->sink))
        return inquest_found(q, summary, detail, JOURNAL,
                             "Look at the disk that holds journal.dir, and at the agent's CPU.");
    return inquest_found(
        q, summary, detail, WAREHOUSE,
        "Look at the warehouse's CPU and disk, and at the triggers and indexes that were "
        "added to these tables. A larger batch.max_size writes hot rows less often.");
}

static bool is_behind(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    if (!is_late(q->symptoms))
        return false;
    const char *summary =
        status->lag_ms == UNKNOWN
            ? "The stream has not yet read the source."
            : text(q, "The stream is %s behind.", status_lag_text(q->arena, status->lag_ms));
    if (status->waiting_for)
        return inquest_found(
            q, summary,
            text(q, "The agent cannot read the source: %s%s", status->waiting_for,
                 inquest_deadline(q)),
            AGENT,
            text(q, "Mend the way to the source, or the settings, of %s.", inquest_agent_name(q)));
    if (status->lag_ms == UNKNOWN && status->seen.slot.name)
        return inquest_found(
            q, summary,
            "The source makes a slot only once its open writing transactions have ended.", SOURCE,
            text(q, "End the oldest open or prepared transaction. The log of %s names its process.",
                 inquest_agent_name(q)));
    if (status->is_measured)
        return is_slow(q, summary);
    int64_t silent_ms = status->seen.silent_ms;
    return inquest_found(
        q, summary,
        text(q,
             "The agent has committed nothing for %s. It is frozen or cut off, or is in "
             "the middle of a very large transaction.%s",
             status_lag_text(q->arena, silent_ms), inquest_deadline(q)),
        AGENT,
        text(q, "Read the log of %s. If it is frozen, restart it%s.", inquest_agent_name(q),
             sink_keeps_rows(q->symptoms->sink) ? " or start a standby" : ""));
}

const struct diagnosis_check diagnosis_checks[] = {
    {"source", false, source_fails},
    {"warehouse", false, warehouse_is_away},
    {"slot_lost", true, diagnosis_slot_is_lost},
    {"gap", true, has_gap},
    {"cleanup_parked", true, diagnosis_cleanup_is_parked},
    {"slot_size", true, diagnosis_slot_is_too_large},
    {"failed_table", true, has_failed_table},
    {"blocked", false, is_blocked},
    {"warehouse", true, warehouse_fails},
    {"no_agent", true, has_no_agent},
    {"paused", true, is_paused},
    {"journal_full", true, diagnosis_journal_is_full},
    {"output", true, diagnosis_output_is_stuck},
    {"behind", true, is_behind},
    {0},
};
