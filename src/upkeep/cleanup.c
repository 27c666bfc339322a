#include "upkeep/cleanup.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "model/observation.h"

static const char *text_of(struct upkeep *upkeep, const struct error *err)
{
    char *text = error_text(err);
    const char *kept = arena_strdup(&upkeep->arena, text);
    free(text);
    return kept;
}

/* A stream with no position has nothing to lose, unless it is making the slot just now. */
static void judge_namesake(struct upkeep *upkeep, const struct cleanup *cleanup, const char *stream,
                           const struct observation *seen, struct outcome *out)
{
    const char *position = seen->inspection.checkpoint.position;
    bool same_server = position && cleanup->position
                           ? upkeep->slots->same_server(position, cleanup->position)
                           : seen->slot.name && strcmp(seen->slot.server, cleanup->server) == 0;
    bool starting = !position && seen->inspection.running && strcmp(stream, cleanup->stream) == 0;
    if (starting || (position && same_server))
        *out = (struct outcome){
            .result = starting ? CLEANUP_PARKED : CLEANUP_NEEDLESS,
            .in_use = true,
            .reason = arena_printf(&upkeep->arena, "stream \"%s\" uses slot %s now", stream,
                                   cleanup->slot),
        };
}

/* Sets out->in_use if a stream of this sink has the slot, whether it runs or not. */
static bool find_heir(struct upkeep *upkeep, const struct cleanup *cleanup, struct outcome *out,
                      struct error *err)
{
    const struct sink_report_ops *report = upkeep->sink->ops->report;
    struct arena *arena = &upkeep->arena;
    const char **streams = NULL;
    size_t count = 0;
    *out = (struct outcome){0};
    if (!report->streams(upkeep->conn, arena, &streams, &count, err))
        return false;
    for (size_t i = 0; i < count && !out->in_use; i++) {
        struct observation seen;
        if (strcmp(upkeep->slots->name(arena, streams[i]), cleanup->slot) != 0)
            continue;
        if (!report->observe(upkeep->conn, streams[i], arena, &seen, err))
            return false;
        judge_namesake(upkeep, cleanup, streams[i], &seen, out);
        checkpoint_free(&seen.inspection.checkpoint);
    }
    return true;
}

static bool has_its_url(const struct upkeep *upkeep, const struct cleanup *cleanup)
{
    return upkeep->source && strcmp(upkeep->terms->server, cleanup->server) == 0;
}

/* Returns whether the answer came from the clean-up's own server. Without a position, only the URL
 * tells which that is. */
static bool ask_source(struct upkeep *upkeep, const struct cleanup *cleanup,
                       enum slot_action action, bool surely_ours, struct outcome *out)
{
    const struct slot_claim claim = {cleanup->stream, cleanup->position, .unmoved = !surely_ours};
    struct slot_state state = {0};
    struct error err;
    if (upkeep->source && !cleanup->position && !has_its_url(upkeep, cleanup)) {
        error_set(&err, ERROR_SETUP, "source.url is not the one that the stream had");
        error_hint(&err, "Give that one with --source.");
    } else if (upkeep_act(upkeep, &claim, action, &state, &err)) {
        *out = (struct outcome){.result = CLEANUP_DONE};
        return true;
    }
    bool answered = state.condition != SLOT_UNKNOWN;
    *out = (struct outcome){
        .result = state.owner == SLOT_OTHERS ? CLEANUP_NEEDLESS : CLEANUP_PARKED,
        .in_use = answered ? state.owner != SLOT_OURS : cleanup->in_use,
        .reason = text_of(upkeep, &err),
    };
    return answered;
}

bool cleanup_examine(struct upkeep *upkeep, const struct cleanup *cleanup, struct outcome *out,
                     struct error *err)
{
    if (!find_heir(upkeep, cleanup, out, err))
        return false;
    if (!out->in_use && !ask_source(upkeep, cleanup, SLOT_LOOK, false, out))
        out->reason = cleanup->reason;
    out->result = CLEANUP_PARKED;
    if (!out->in_use)
        out->reason = NULL;
    return true;
}

static bool finish(struct upkeep *upkeep, const struct cleanup *cleanup, enum trail_event event,
                   const char *how, struct error *err)
{
    const struct trail_entry entry = {
        .event = event,
        .detail = arena_printf(&upkeep->arena, "slot %s at %s, after %" PRId64 " failed %s: %s",
                               cleanup->slot, cleanup->server, cleanup->attempts,
                               cleanup->attempts == 1 ? "attempt" : "attempts", how),
    };
    /* One that never failed is a part of drop-stream, which has its own entry. */
    bool is_news = cleanup->attempts > 0 || event == TRAIL_CLEANUP_RESOLVED;
    return upkeep->sink->ops->slot->finish(upkeep->conn, cleanup, is_news ? &entry : NULL, err);
}

bool cleanup_attempt(struct upkeep *upkeep, struct cleanup *cleanup, bool surely_ours,
                     struct outcome *out, struct error *err)
{
    if (!find_heir(upkeep, cleanup, out, err))
        return false;
    bool answered = out->in_use || ask_source(upkeep, cleanup, SLOT_DROP_ALL, surely_ours, out);
    if (out->result != CLEANUP_PARKED)
        return finish(upkeep, cleanup, TRAIL_CLEANUP_DONE, out->reason ? out->reason : "dropped",
                      err);
    /* What befell another stream's source says nothing of this one. */
    if (!answered && !has_its_url(upkeep, cleanup) && strcmp(cleanup->stream, upkeep->stream) != 0)
        return true;
    cleanup->attempts++;
    cleanup->tried_us = clock_wall_us();
    cleanup->reason = out->reason;
    cleanup->in_use = out->in_use;
    return upkeep->sink->ops->slot->park(upkeep->conn, cleanup, err);
}

bool cleanup_resolve(struct upkeep *upkeep, const struct cleanup *cleanup, const char *note,
                     struct outcome *out, struct error *err)
{
    *out = (struct outcome){.result = CLEANUP_RESOLVED};
    return finish(upkeep, cleanup, TRAIL_CLEANUP_RESOLVED, note ? note : "resolved by hand", err);
}
