#include "model/event.h"

#include <inttypes.h>
#include <stdio.h>

const char *const event_op_names[] = {"r", "c", "u", "d", "t", "s", "n", NULL};

const char *const event_notice_names[] = {
    "", "copy_begin", "copy_end", "dropped", "failed", "cascade", NULL,
};

const struct value *event_row(const struct event *event)
{
    if (event->op > EVENT_DELETE)
        return NULL;
    return event->op == EVENT_DELETE ? event->before : event->after;
}

void event_id(const struct event *event, char id[EVENT_ID_SIZE])
{
    (void)snprintf(id, EVENT_ID_SIZE, "%016" PRIx64 "-%" PRIu64, event->journal_id,
                   event->sequence);
}

void event_set_origins(struct event *event, const struct schema *was, const size_t *origins,
                       struct arena *arena)
{
    size_t count = event->schema->column_count;
    const char **names = (const char **)arena_new(arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = origins[i] < was->column_count ? was->columns[origins[i]].name : NULL;
    event->origins = origins;
    event->former_names = names;
}
