#include "upkeep/upkeep.h"

bool upkeep_act(struct upkeep *upkeep, const struct slot_claim *claim, enum slot_action action,
                struct slot_state *out, struct error *err)
{
    struct source *source = upkeep->source;
    *out = (struct slot_state){0};
    if (source && !upkeep->source_conn && !upkeep->is_cut_off) {
        upkeep->source_conn = source->ops->connect(source, upkeep->stop, &upkeep->failure);
        upkeep->is_cut_off = !upkeep->source_conn;
    }
    if (!source || upkeep->is_cut_off) {
        *err = upkeep->failure;
        return false;
    }
    if (source->ops->slot->act(upkeep->source_conn, claim, action, out, err))
        return true;
    upkeep->is_cut_off = err->kind == ERROR_RETRY;
    upkeep->failure = *err;
    return false;
}

void upkeep_end(struct upkeep *upkeep)
{
    if (upkeep->source_conn)
        upkeep->source->ops->close(upkeep->source_conn);
    upkeep->source_conn = NULL;
    upkeep->is_cut_off = false;
    arena_free(&upkeep->arena);
}
