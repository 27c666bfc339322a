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
