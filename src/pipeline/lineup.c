#include "pipeline/lineup.h"

#include <assert.h>

struct lined_event {
    struct lined_event *next;
    struct event event; /* a cascade's place has no schema */
    const struct cause *cause;
};

static const struct value *copy_row(struct arena *arena, const struct value *row, size_t count)
{
    if (!row)
        return NULL;
    struct value *copy = arena_copy(arena, row, count * sizeof *row);
    for (size_t i = 0; i < count; i++)
        if (row[i].kind == VALUE_BYTES)
            copy[i].bytes = arena_copy(arena, row[i].bytes, row[i].size);
    return copy;
}

static struct event *append(struct lineup *lineup, const struct event *event)
{
    struct lined_event *lined = arena_new(&lineup->arena, 1, sizeof *lined);
    lined->event = *event;
    lined->event.provenance = provenance_copy(&lineup->arena, event->provenance);
    *(lineup->first ? &lineup->last->next : &lineup->first) = lined;
    lineup->last = lined;
    return &lined->event;
}

void lineup_add(struct lineup *lineup, const struct event *event)
{
    assert(event->op != EVENT_SCHEMA); /* the lineup is settled before one */
    struct arena *arena = &lineup->arena;
    struct event *copy = append(lineup, event);
    size_t count = schema_hold(event->schema)->column_count;
    copy->before = copy_row(arena, event->before, count);
    copy->after = copy_row(arena, event->after, count);
    copy->text = arena_strdup(arena, event->text);
}

void lineup_add_cascade(struct lineup *lineup, int64_t version, const struct provenance *provenance,
                        const struct cause *cause)
{
    append(lineup, &(struct event){.version = version, .provenance = provenance});
    lineup->last->cause = cause;
}

bool lineup_pass(struct lineup *lineup, int64_t version, event_consumer *consume, void *context,
                 struct error *err)
{
    while (lineup->first && lineup->first->event.version <= version) {
        const struct event *event = &lineup->first->event;
        if (!event->schema) {
            lineup->provenance = event->provenance;
            lineup->cause = lineup->first->cause;
        } else if (!consume(context, event, err)) {
            return false;
        }
        schema_release(event->schema);
        lineup->first = lineup->first->next;
    }
    return true;
}

void lineup_clear(struct lineup *lineup)
{
    for (const struct lined_event *lined = lineup->first; lined; lined = lined->next)
        schema_release(lined->event.schema);
    arena_free(&lineup->arena);
    *lineup = (struct lineup){0};
}
