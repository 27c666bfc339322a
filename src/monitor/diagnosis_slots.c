#include "monitor/diagnosis_slots.h"

#include <inttypes.h>

#include "model/show.h"

enum {
    /* A slot is unsafe from four fifths of what the server allows it. */
    RETAINED_PER_SAFE = 4,
};

#define text(inquest, ...) arena_printf((inquest)->arena, __VA_ARGS__)

static bool is_held(const struct status *status)
{
    for (size_t i = 0; i < status->table_count; i++)
        if (table_is_held(status->tables[i].table))
            return true;
    return false;
}

static const char *how_to_go_on(const struct inspection *seen)
{
    if (seen->paused)
        return seen->running ? "Run \"tailrace resume\""
                             : "Run \"tailrace resume\" and start \"tailrace run\"";
    return "Start \"tailrace run\"";
}

bool diagnosis_slot_is_lost(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    const struct inspection *seen = &status->seen.inspection;
    const char *name = status->seen.slot.name;
    bool active = seen->running && !seen->paused;
    if (name && seen->slot_given_up && !active)
        return inquest_found(
            q, text(q, "Slot %s was dropped, as the stream's pause passed its limits.", name),
            "The changes since the pause are gone. The audit table says when, and which limit.",
            "agent", text(q, "%s; every table is copied again.", how_to_go_on(seen)));
    /* An agent that is reading has made a new one since the source was asked. */
    if (!name || status->log.state != LOG_GONE ||
        (active && !status->waiting_for && !is_held(status)))
        return false;
    bool lost = status->log.retention.slot.condition == SLOT_LOST;
    if (!lost && status->log.retention.slot.condition != SLOT_MISSING)
        return false;
    return inquest_found(
        q, text(q, "Slot %s is lost%s.", name, lost ? "" : ": the source no longer has it"),
        lost ? "The source has invalidated it, as it does past max_slot_wal_keep_size, so the "
               "changes after the stream's position are gone."
             : "It was dropped, or left behind by a failover or a restore, so the changes after "
               "the stream's position are gone.",
        "agent",
        text(q, "%s%s every table again with: tailrace resnapshot --all%s",
             active ? "" : how_to_go_on(seen),
             active ? "Copy" : ", which mends it. If on_gap is \"hold\", also copy",
             lost ? ". Raise max_slot_wal_keep_size if the source has the disk for it." : ""));
}

bool diagnosis_cleanup_is_parked(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    if (status->cleanup_count == 0)
        return false;
    const struct cleanup *oldest = &status->cleanups[status->cleanup_count - 1];
    q->no_tables = true;
    return inquest_found(
        q,
        text(q, "The clean-up of slot %s, of the dropped stream \"%s\", is parked%s.", oldest->slot,
             oldest->stream,
             status->cleanup_count > 1 ? text(q, ", and %zu more", status->cleanup_count - 1) : ""),
        text(q, "Its source (%s) has kept WAL for it since %s. %s", oldest->server,
             show_time(q->arena, oldest->since_us),
             oldest->reason
                 ? text(q, "Attempt %" PRId64 " failed: %s", oldest->attempts, oldest->reason)
                 : "No attempt has ended yet."),
        "source",
        "Run \"tailrace cleanup --retry\". \"tailrace cleanup\" tells how to do it by hand.");
}

static const char *how_to_shrink(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    const struct inspection *seen = &status->seen.inspection;
    if (seen->paused || !seen->running)
        return text(q, "%s. If the stream is no longer wanted, run: tailrace drop-stream --yes",
                    how_to_go_on(seen));
    if (status->waiting_for)
        return text(q, "Mend this, so that the agent can read: %s", status->waiting_for);
    return text(q,
                "End the source's oldest open or prepared transaction, which holds the slot back. "
                "If the stream lags, read the log of %s.",
                inquest_agent_name(q));
}

bool diagnosis_slot_is_too_large(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    const struct slot_terms *terms = &status->seen.slot;
    const struct slot_state *slot = &status->log.retention.slot;
    if (!terms->name || status->log.state != LOG_KEPT || slot->condition != SLOT_KEPT)
        return false;
    const char *risk = NULL;
    if (slot->safe_bytes == 0)
        risk = "That is past max_slot_wal_keep_size, so the source's next checkpoint may "
               "invalidate it.";
    else if (slot->safe_bytes > 0 && slot->retained_bytes > RETAINED_PER_SAFE * slot->safe_bytes)
        risk = text(q, "After %s more the source may invalidate it (max_slot_wal_keep_size).",
                    show_size(q->arena, (uint64_t)slot->safe_bytes));
    else if (slot->retained_bytes > terms->max_pause_bytes)
        risk = text(q,
                    "That is more than the %s of source.slot.max_pause_wal, and it fills the "
                    "source's disk.",
                    show_size(q->arena, (uint64_t)terms->max_pause_bytes));
    return risk && inquest_found(q, text(q, "Slot %s is past its safe size.", terms->name),
                                 text(q, "It holds %s of WAL. %s The lag is %s.",
                                      show_size(q->arena, (uint64_t)slot->retained_bytes), risk,
                                      status_lag_text(q->arena, status->lag_ms)),
                                 status->seen.inspection.running && !status->seen.inspection.paused
                                     ? "source"
                                     : "agent",
                                 how_to_shrink(q));
}
