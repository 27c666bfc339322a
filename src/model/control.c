#include "model/control.h"

static const char *const EVENT_NAMES[TRAIL_EVENT_COUNT] = {
    [TRAIL_PAUSE] = "pause",
    [TRAIL_RESUME] = "resume",
    [TRAIL_RESNAPSHOT] = "resnapshot",
    [TRAIL_DROP_STREAM] = "drop_stream",
    [TRAIL_FORGET] = "forget",
    [TRAIL_REPAIR] = "repair",
    [TRAIL_COPY_BEGUN] = "copy_begun",
    [TRAIL_COPY_PUBLISHED] = "copy_published",
    [TRAIL_TABLE_FAILED] = "table_failed",
    [TRAIL_TABLE_DROPPED] = "table_dropped",
    [TRAIL_TABLE_TRUNCATED] = "table_truncated",
    [TRAIL_SCHEMA_CHANGED] = "schema_changed",
    [TRAIL_GAP] = "gap",
    [TRAIL_SLOT_DROPPED] = "slot_dropped",
    [TRAIL_CLEANUP_DONE] = "cleanup_done",
    [TRAIL_CLEANUP_RESOLVED] = "cleanup_resolved",
};

const char *trail_event_name(enum trail_event event)
{
    return EVENT_NAMES[event];
}
