#include "pipeline/vitals.h"

static const struct {
    const char *name;
    const char *text;
} activities[ACTIVITY_COUNT] = {
    [ACTIVITY_STARTING] = {"starting", "checking the servers, or waiting until they answer"},
    [ACTIVITY_ACTIVE] = {"active", "running the stream"},
    [ACTIVITY_STANDBY] = {"standby", "standing by, as another agent runs the stream"},
    [ACTIVITY_PAUSED] = {"paused", "holding the stream, which is paused"},
    [ACTIVITY_NO_SOURCE] = {"no_source", "waiting for the source"},
    [ACTIVITY_NO_WAREHOUSE] = {"no_warehouse", "waiting for the warehouse"},
    [ACTIVITY_NO_JOURNAL] = {"no_journal", "waiting for the journal's folder"},
};

const char *activity_name(enum activity activity)
{
    return activities[activity].name;
}

const char *activity_text(enum activity activity)
{
    return activities[activity].text;
}

const char *setback_name(enum setback setback)
{
    static const char *const names[SETBACK_COUNT] = {[SETBACK_CHECK] = "check",
                                                     [SETBACK_READ] = "read",
                                                     [SETBACK_COPY] = "copy",
                                                     [SETBACK_WRITE] = "write"};
    return names[setback];
}
