#include "upkeep/namesake.h"

#include "model/observation.h"
#include "upkeep/upkeep.h"

#define CHECK "stream_name"

enum past {
    PAST_UNKNOWN,
    PAST_NONE, /* or nothing that it could lose */
    PAST_WITH_SLOT,
    PAST_WITHOUT_SLOT,
};

static enum past past_of(struct upkeep *upkeep)
{
    struct observation seen;
    struct error err;
    if (!upkeep->sink->ops->report->observe(upkeep->conn, upkeep->stream, &upkeep->arena, &seen,
                                            &err))
        return PAST_UNKNOWN;
    enum past past = seen.slot.name                        ? PAST_WITH_SLOT
                     : seen.inspection.checkpoint.position ? PAST_WITHOUT_SLOT
                                                           : PAST_NONE;
    checkpoint_free(&seen.inspection.checkpoint);
    return past;
}

/* A slot that a dropped stream of this sink has left is free to take. */
static bool may_inherit(struct upkeep *upkeep, const char *slot)
{
    struct cleanup *cleanups = NULL;
    size_t count = 0;
    struct error err;
    if (!upkeep->sink->ops->slot->list(upkeep->conn, &upkeep->arena, &cleanups, &count, &err))
        return true;
    for (size_t i = 0; i < count; i++)
        if (strcmp(cleanups[i].slot, slot) == 0 && !cleanups[i].in_use)
            return true;
    return false;
}

static bool is_taken(struct upkeep *upkeep)
{
    struct slot_state state;
    struct error err;
    const struct slot_claim claim = {.stream = upkeep->stream};
    bool answered = upkeep_act(upkeep, &claim, SLOT_LOOK, &state, &err) || err.kind == ERROR_BUSY;
    return answered && state.serves_a_stream;
}

/* The sink is asked again last, as an agent of this very stream may have begun it meanwhile. */
static void check_new_slot(struct upkeep *upkeep, struct report *report)
{
    const char *slot = upkeep->slots->name(&upkeep->arena, upkeep->stream);
    if (may_inherit(upkeep, slot) || !is_taken(upkeep) || past_of(upkeep) != PAST_NONE)
        return;
    report_add(report, CHECK, FINDING_FAIL,
               arena_printf(&report->arena,
                            "Slot %s and its publication exist, but stream \"%s\" has no state in "
                            "this %s. A stream of that name may keep its state elsewhere, and "
                            "would lose its place.",
                            slot, upkeep->stream,
                            sink_keeps_rows(upkeep->sink) ? "warehouse" : "journal.dir"),
               "Give this stream another name, or run \"tailrace drop-stream\" with that one's "
               "settings. If no stream needs the slot, drop it at the source.");
}

void namesake_check(struct source *source, struct sink *sink, const char *stream, struct stop *stop,
                    struct report *report)
{
    struct error err;
    struct upkeep upkeep = {.stream = stream,
                            .slots = source->ops->slot,
                            .source = source,
                            .sink = sink,
                            .conn = sink->ops->connect(sink, stop, &err),
                            .stop = stop};
    if (!upkeep.conn)
        return;
    enum past past = past_of(&upkeep);
    if (past == (upkeep.slots ? PAST_WITHOUT_SLOT : PAST_WITH_SLOT))
        report_add(report, CHECK, FINDING_FAIL,
                   arena_printf(&report->arena,
                                "Stream \"%s\" exists already, with another kind of source.",
                                stream),
                   "Give this stream another name, or run \"tailrace drop-stream\" with that one's "
                   "settings.");
    else if (past == PAST_NONE && upkeep.slots)
        check_new_slot(&upkeep, report);
    upkeep_end(&upkeep);
    sink->ops->close(upkeep.conn);
}
