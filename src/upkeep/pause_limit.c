/* The sink learns first that the stream must start afresh, and only then is the slot dropped. So
 * after a crash between the two, or a resume, the stream never takes the loss for a gap. */
#include "upkeep/pause_limit.h"

#include "base/clock.h"
#include "model/show.h"

static const char *limit_passed(struct upkeep *upkeep, int64_t left_ms,
                                const struct slot_state *state)
{
    const struct slot_terms *terms = upkeep->terms;
    struct arena *arena = &upkeep->arena;
    if (left_ms <= 0)
        return arena_printf(arena, "the pause outlasted source.slot.max_pause, which is %s",
                            show_duration(arena, terms->max_pause_ms / 1000));
    if (state->retained_bytes > terms->max_pause_bytes)
        return arena_printf(arena, "it held %s of WAL, and source.slot.max_pause_wal is %s",
                            show_size(arena, (uint64_t)state->retained_bytes),
                            show_size(arena, (uint64_t)terms->max_pause_bytes));
    return NULL;
}

static bool enforce(struct upkeep *upkeep, const struct inspection *seen, struct pause_verdict *out,
                    struct error *err)
{
    const struct slot_claim claim = {upkeep->stream, seen->checkpoint.position, .unmoved = true};
    int64_t left_ms = upkeep->terms->max_pause_ms - (clock_wall_us() - seen->paused_us) / 1000;
    struct slot_state state;
    if (left_ms > 0)
        out->left_ms = left_ms;
    if (!upkeep_act(upkeep, &claim, SLOT_TEND, &state, &out->failure)) {
        out->result = PAUSE_UNKNOWN;
        return true;
    }
    if (seen->slot_given_up && state.condition == SLOT_MISSING) {
        out->result = PAUSE_SETTLED;
        return true;
    }
    out->why = limit_passed(upkeep, left_ms, &state);
    if (!out->why && seen->slot_given_up)
        out->why = "the pause had passed a limit of source.slot";
    bool stored = false;
    if (out->why && !upkeep->sink->ops->slot->give_up(upkeep->conn, out->why, &stored, err))
        return false;
    if (stored)
        out->result = upkeep_act(upkeep, &claim, SLOT_DROP, &state, &out->failure) ? PAUSE_ENFORCED
                                                                                   : PAUSE_UNKNOWN;
    return true;
}

bool pause_limit_enforce(struct upkeep *upkeep, struct pause_verdict *out, struct error *err)
{
    const struct sink_ops *sink = upkeep->sink->ops;
    struct control_state state;
    struct inspection seen;
    *out = (struct pause_verdict){.left_ms = INT64_MAX};
    if (!sink->control->look(upkeep->conn, &state, err))
        return false;
    if (!state.paused)
        return true;
    if (!sink->inspect(upkeep->conn, &seen, err))
        return false;
    bool ok = !seen.paused || enforce(upkeep, &seen, out, err);
    checkpoint_free(&seen.checkpoint);
    /* An agent that is yet to notice the pause still reads the slot. */
    if (out->result == PAUSE_UNKNOWN && !state.obeyed)
        out->result = PAUSE_ALLOWED;
    return ok;
}
