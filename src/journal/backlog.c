#include "journal/backlog.h"

static bool is_stood_on(const struct waypoint *point, const struct output_state *outputs,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (outputs[i].delivered + 1 >= point[0].sequence &&
            outputs[i].delivered + 1 < point[1].sequence)
            return true;
    return false;
}

void backlog_add(struct backlog *backlog, struct waypoint point, const struct output_state *outputs,
                 size_t output_count)
{
    struct waypoint *points = backlog->points;
    if (backlog->count == BACKLOG_WAYPOINTS) {
        size_t kept = 0;
        for (size_t i = 0; i < BACKLOG_WAYPOINTS; i++)
            if (i % 2 || is_stood_on(&points[i], outputs, output_count))
                points[kept++] = points[i];
        backlog->count = kept - (kept == BACKLOG_WAYPOINTS);
    }
    size_t at = backlog->count++;
    for (; at > 0 && points[at - 1].sequence > point.sequence; at--)
        points[at] = points[at - 1];
    points[at] = point;
}

struct waypoint backlog_find(const struct backlog *backlog, uint64_t sequence,
                             struct waypoint otherwise)
{
    size_t at = backlog->count;
    while (at > 0 && backlog->points[at - 1].sequence > sequence)
        at--;
    if (at == 0 || backlog->points[at - 1].sequence < otherwise.sequence)
        return otherwise;
    return backlog->points[at - 1];
}
