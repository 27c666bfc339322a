/* When the events behind an output's cursor were written, and how many bytes they are: estimated
 * from a bounded list of the places where batches began. No I/O. */
#pragma once

#include "model/journal.h"

struct waypoint {
    uint64_t sequence;
    uint64_t bytes_before; /* on the writer's count of all its bytes */
    int64_t written_us;
};

enum {
    BACKLOG_WAYPOINTS = 1024,
};

/* A zeroed one is empty. */
struct backlog {
    struct waypoint points[BACKLOG_WAYPOINTS];
    size_t count;
};

/* When it is full, every second waypoint goes, but none that one of these outputs stands on. */
void backlog_add(struct backlog *backlog, struct waypoint point, const struct output_state *outputs,
                 size_t output_count);

/* The last waypoint at or before the sequence, or `otherwise` if that is later. */
struct waypoint backlog_find(const struct backlog *backlog, uint64_t sequence,
                             struct waypoint otherwise);
