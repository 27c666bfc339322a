#include "cli/status_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/output.h"
#include "model/show.h"

#define INDENT "                            "

static const char *copy_text(struct arena *arena, const struct table_status *table)
{
    if (table->phase == COPY_WAITING)
        return "waiting to start";
    if (table->phase == COPY_LOCKED_OUT)
        return "waiting for a lock; \"tailrace diagnose\" tells whose";
    if (table->phase == COPY_PUBLISHING)
        return "loaded, and waiting to be published";
    const char *text = arena_printf(arena, "%u%%, %" PRIu64 " of about %" PRIu64 " rows",
                                    table->percent, table->rows, table->expected_rows);
    if (table->rows_per_s)
        text = arena_printf(arena, "%s, %" PRIu64 " rows/s", text, table->rows_per_s);
    if (table->left_ms == UNKNOWN)
        return text;
    return arena_printf(arena, "%s, %s left", text,
                        show_duration(arena, table->left_ms / 1000 + 1));
}

/* The name comes last, so that its width, which depends on the terminal, moves no column. */
static void print_table(struct arena *arena, const struct table_status *status)
{
    const struct table *table = status->table;
    output_line("%-9s  %7s  %6" PRIu32 "  %s", table_state_name(table->state),
                status_lag_text(arena, status->lag_ms), table->copies, status->name);
    if (table->error)
        output_line(INDENT "error: %s", table->error);
    if (table->state == TABLE_COPYING)
        output_line(INDENT "copy: %s", copy_text(arena, status));
    if (table->reason && table->state == TABLE_COPYING)
        output_line(INDENT "reason: %s", table->reason);
    else if (table->reason && table->copies > 1)
        output_line(INDENT "reason for the last copy: %s", table->reason);
    if (table->substitutes)
        output_line(INDENT "names: %s", table->substitutes);
    if (table->replaced_nuls)
        output_line(INDENT "NUL characters replaced: %" PRIu64, table->replaced_nuls);
    if (table->replaced_dates)
        output_line(INDENT "impossible dates replaced: %" PRIu64, table->replaced_dates);
}

static const char *purge_text(struct arena *arena, const struct retention *retention)
{
    if (!retention->expires)
        return "kept until someone purges it";
    if (retention->left_ms == UNKNOWN)
        return arena_printf(arena, "kept as \"%s\" says, which this account cannot read",
                            retention->setting);
    if (retention->left_ms == 0)
        return arena_printf(arena, "may be purged at any moment (%s)", retention->setting);
    return arena_printf(arena, "may be purged in %s (%s)",
                        show_duration(arena, retention->left_ms / 1000), retention->setting);
}

static void print_log(struct arena *arena, const struct log_outlook *log)
{
    double unread_mb = (double)log->retention.backlog_bytes / 1e6;
    if (log->state == LOG_KEPT)
        output_line("binlog    %s%s", purge_text(arena, &log->retention),
                    unread_mb >= 0.1 ? arena_printf(arena, "; %.1f MB to read", unread_mb) : "");
    else if (log->state != LOG_NOT_ASKED)
        output_line("binlog    %s: %s", log->state == LOG_GONE ? "has a gap" : "unknown",
                    log->error.message);
}

static void print_pause_limit(struct arena *arena, const struct status *status)
{
    const struct inspection *seen = &status->seen.inspection;
    int64_t drop_us = status_slot_drop_us(status);
    if (seen->slot_given_up)
        output_line("          the pause passed its limits, so every table will be copied again");
    if (!drop_us)
        return;
    output_line("          %s on %s, or once it holds %s",
                drop_us > clock_wall_us() ? "will be dropped" : "was due to be dropped",
                show_time(arena, drop_us),
                show_size(arena, (uint64_t)status->seen.slot.max_pause_bytes));
    if (!seen->running)
        output_line("          but only by an agent or \"tailrace cleanup --retry\", and no agent "
                    "is running");
}

static void print_slot(struct arena *arena, const struct status *status)
{
    const struct log_outlook *log = &status->log;
    const struct slot_state *slot = &log->retention.slot;
    const char *name = status->seen.slot.name;
    if (log->state == LOG_KEPT && slot->condition == SLOT_KEPT)
        output_line("slot      %s holds %s of WAL%s", name,
                    show_size(arena, (uint64_t)slot->retained_bytes),
                    slot->safe_bytes == UNKNOWN
                        ? ""
                        : arena_printf(arena, "; %s more is safe (%s)",
                                       show_size(arena, (uint64_t)slot->safe_bytes),
                                       log->retention.setting));
    else if (status->seen.inspection.slot_given_up)
        output_line("slot      %s was dropped", name);
    else if (log->state == LOG_GONE || log->state == LOG_UNANSWERED)
        output_line("slot      %s %s: %s", name,
                    log->state == LOG_GONE ? "has a gap" : "is unknown", log->error.message);
    else
        output_line("slot      %s", name);
    print_pause_limit(arena, status);
}

static void print_journal(struct arena *arena, const struct delivery *delivery)
{
    uint64_t events = delivery_kept_events(delivery);
    if (delivery->has_journal)
        output_line("journal   %s of %s, %" PRIu64 " event%s%s",
                    show_size(arena, delivery->journal.bytes),
                    show_size(arena, delivery->journal.max_bytes), events, show_plural(events),
                    delivery->journal.full ? "; FULL, so capture waits" : "");
}

static void print_outputs(struct arena *arena, const struct delivery *delivery)
{
    if (delivery->journal.output_count > 0) {
        output_line("%s", "");
        output_line("STATE          LAG     PENDING  OUTPUT");
    }
    for (size_t i = 0; i < delivery->journal.output_count; i++) {
        const struct output_state *output = &delivery->journal.outputs[i];
        output_line("%-10s %7s  %10" PRIu64 "  %s", delivery_state_name(delivery, output),
                    status_lag_text(arena, delivery_lag_ms(delivery, output)),
                    output->pending_events, output->name);
        if (output->error)
            output_line(INDENT "    error: %s", output->error);
    }
}

void status_text_print(struct status *status, const char *alert)
{
    struct arena *arena = &status->arena;
    const struct observation *seen = &status->seen;
    output_line("stream    %s", status->stream);
    if (status->paused_since)
        output_line("state     paused since %s", status->paused_since);
    else
        output_line("state     %s%s", status->state,
                    seen->inspection.exists ? "" : " (it has never run here)");
    if (seen->inspection.running && seen->agent_host)
        output_line("agent     process %" PRId64 " on %s, version %s, for %s", seen->agent_pid,
                    seen->agent_host, seen->agent_version,
                    show_duration(arena, seen->elected_ms / 1000));
    else if (seen->inspection.paused)
        output_line("agent     none");
    if (status->waiting_for)
        output_line("waiting   %s", status->waiting_for);
    if (status->position)
        output_line("position  %s", status->position);
    if (seen->inspection.exists) {
        output_line("lag       %s", status_lag_text(arena, status->lag_ms));
        output_line("changes   %.*f a second, %" PRIu64 " in all", status->changes_per_s < 10,
                    status->changes_per_s, status->changes);
    }
    if (seen->slot.name)
        print_slot(arena, status);
    else
        print_log(arena, &status->log);
    if (status->cleanup_count)
        output_line("clean-ups %zu parked; see \"tailrace cleanup\"", status->cleanup_count);
    print_journal(arena, &status->delivery);
    if (alert)
        output_line("ALERT     %s", alert);
    print_outputs(arena, &status->delivery);
    if (status->table_count > 0) {
        output_line("%s", "");
        output_line("STATE          LAG  COPIES  TABLE");
    }
    for (size_t i = 0; i < status->table_count; i++)
        print_table(arena, &status->tables[i]);
}
