#include "monitor/inquest.h"

#include <inttypes.h>

#include "model/show.h"

bool inquest_found(struct inquest *q, const char *summary, const char *detail, const char *where,
                   const char *fix)
{
    q->out->summary = summary;
    q->out->detail = arena_strdup(q->arena, detail);
    q->out->where = where;
    q->out->fix = arena_strdup(q->arena, fix);
    return true;
}

const char *inquest_deadline(struct inquest *q)
{
    const struct status *status = q->symptoms->status;
    const struct log_outlook *log = &status->log;
    int64_t drop_us = status_slot_drop_us(status);
    if (drop_us)
        return arena_printf(q->arena,
                            " An agent drops its slot on %s, or once that holds %s of WAL.",
                            show_time(q->arena, drop_us),
                            show_size(q->arena, (uint64_t)status->seen.slot.max_pause_bytes));
    if (log->state == LOG_KEPT && log->retention.slot.condition == SLOT_KEPT)
        return arena_printf(q->arena, " Its slot holds %s of the source's WAL.",
                            show_size(q->arena, (uint64_t)log->retention.slot.retained_bytes));
    if (log->state != LOG_KEPT || log->retention.left_ms == UNKNOWN)
        return "";
    if (log->retention.left_ms == 0)
        return arena_printf(q->arena,
                            " The source may purge the log that it needs at any moment (%s).",
                            log->retention.setting);
    return arena_printf(q->arena, " The source may purge the log that it needs in %s (%s).",
                        show_duration(q->arena, log->retention.left_ms / 1000),
                        log->retention.setting);
}

const char *inquest_lag_and_deadline(struct inquest *q)
{
    return arena_printf(q->arena, "The lag is %s.%s",
                        status_lag_text(q->arena, q->symptoms->status->lag_ms),
                        inquest_deadline(q));
}

const char *inquest_agent_name(struct inquest *q)
{
    const struct observation *seen = &q->symptoms->status->seen;
    return arena_printf(q->arena, "process %" PRId64 " on host \"%s\"", seen->agent_pid,
                        seen->agent_host ? seen->agent_host : "");
}
