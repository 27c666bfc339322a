#include "output/selector.h"

#include <stdlib.h>

#include "base/mem.h"
#include "shape/mask.h"

struct selector {
    struct viewpoint viewpoint;
    struct map views; /* by table name */
    struct view *last;
    struct buffer key;

    /* For the last event. */
    struct event shown;
    struct arena arena;
    struct schema *bare;
};

struct selector *selector_new(struct viewpoint viewpoint)
{
    struct selector *selector = mem_new(1, sizeof *selector);
    selector->viewpoint = viewpoint;
    return selector;
}

static void free_view(void *view)
{
    view_free(view);
}

void selector_free(struct selector *selector)
{
    if (!selector)
        return;
    map_free(&selector->views, free_view);
    buffer_free(&selector->key);
    arena_free(&selector->arena);
    schema_release(selector->bare);
    free(selector);
}

static struct view *view_of(struct selector *selector, const struct event *event)
{
    bool is_news = event->op >= EVENT_SCHEMA;
    if (!is_news && selector->last && selector->last->schema == event->schema)
        return selector->last;
    struct buffer *key = &selector->key;
    table_name_key(event->schema->name, key);
    struct view *view = map_get(&selector->views, key->bytes, key->size);
    if (is_news || !view || view->schema != event->schema) {
        view = view_new(&selector->viewpoint, event);
        view_free(map_put(&selector->views, key->bytes, key->size, view));
    }
    selector->last = view;
    return view;
}

static bool is_due(const struct selector *selector, const struct view *view,
                   const struct event *event)
{
    const struct output *output = selector->viewpoint.output;
    return (output->ops & 1U << event->op) &&
           (view->wanted ||
            (event->op == EVENT_SCHEMA && event->former.db && view_wants(output, event->former)));
}

/* A row that `where` keeps out is not shown, and of one that it may keep out only the key is. */
static const struct value *show_row(struct selector *selector, struct shape *shape,
                                    const struct value *row)
{
    enum where_verdict verdict = row ? shape_test(shape, row) : WHERE_NO;
    if (verdict == WHERE_NO)
        return NULL;
    return shape_row(shape, row, verdict == WHERE_CANNOT_TELL, &selector->arena);
}

static bool show_change(struct selector *selector, struct shape *shape)
{
    struct event *event = &selector->shown;
    if (!shape->changes_rows)
        return true;
    event->before = show_row(selector, shape, event->before);
    event->after = show_row(selector, shape, event->after);
    if (event->op == EVENT_UPDATE && !event->after)
        event->op = EVENT_DELETE;
    return event->before || event->after;
}

/* Its images hold only a foreign key's values, and with a part hidden would name other rows. */
static bool show_cascade(struct selector *selector, struct shape *shape)
{
    struct event *event = &selector->shown;
    if (!event->before) {
        event->after = NULL;
        return true;
    }
    bool concerns = shape_test(shape, event->before) != WHERE_NO ||
                    (event->after && shape_test(shape, event->after) != WHERE_NO);
    bool tells_rows = true;
    for (size_t i = 0; i < shape->raw->column_count; i++) {
        const struct bound_column *bound = &shape->binding.columns[i];
        if (event->before[i].kind != VALUE_ABSENT &&
            (bound->withheld || (bound->steps && mask_merges(bound->steps))))
            tells_rows = false;
    }
    event->before = tells_rows ? shape_row(shape, event->before, false, &selector->arena) : NULL;
    event->after =
        tells_rows && event->after ? shape_row(shape, event->after, false, &selector->arena) : NULL;
    return concerns;
}

static void show_schema(struct selector *selector, const struct view *view)
{
    struct event *event = &selector->shown;
    struct shape *shape = view->shape;
    size_t count = shape->shown->column_count;
    struct value *fills = arena_new(&selector->arena, count, sizeof *fills);
    for (size_t i = 0; event->after && i < count; i++) {
        size_t source = shape->sources[i];
        fills[i] = event->origins && event->origins[source] == ORIGIN_NONE
                       ? shape_cell(shape, source, event->after[source], &selector->arena)
                       : (struct value){.kind = VALUE_ABSENT};
    }
    /* A column that was hidden until now is new to this output, so its old name is not told. */
    const char **names = (const char **)arena_new(&selector->arena, count, sizeof *names);
    for (size_t i = 0; view->origins && event->former_names && i < count; i++)
        names[i] = view->origins[i] == ORIGIN_NONE ? NULL : event->former_names[shape->sources[i]];
    event->before = NULL;
    event->after = event->after ? fills : NULL;
    event->origins = view->origins;
    event->former_names = names;
}

/* News that needs no column is sent even if the rules do not fit. */
static void show_bare(struct selector *selector)
{
    struct event *event = &selector->shown;
    schema_release(selector->bare);
    event->schema = selector->bare = schema_new(event->schema->name);
    event->before = event->after = NULL;
}

bool selector_apply(struct selector *selector, const struct event *event, const struct event **out,
                    struct error *err)
{
    const struct view *view = view_of(selector, event);
    *out = is_due(selector, view, event) ? event : NULL;
    if (!*out || !selector->viewpoint.output->rules.count)
        return true;

    arena_reset(&selector->arena);
    selector->shown = *event;
    *out = &selector->shown;
    if (view->hides && event->text && *event->text)
        selector->shown.text = "the reason is in the agent's log";
    bool needs_columns =
        event->op <= EVENT_DELETE || event->op == EVENT_SCHEMA || event->notice == NOTICE_CASCADE;
    if (needs_columns && view->misfit) {
        *err = *view->misfit;
        return false;
    }
    if (!needs_columns || !view->shape) {
        show_bare(selector);
        return true;
    }
    selector->shown.schema = view->shape->shown;
    if (event->op == EVENT_SCHEMA)
        show_schema(selector, view);
    else if (!(event->op == EVENT_NOTICE ? show_cascade : show_change)(selector, view->shape))
        *out = NULL;
    return true;
}
