#include "output/view.h"

#include <stdlib.h>

#include "base/mem.h"
#include "output/suspicion.h"
#include "shape/doubt.h"
#include "shape/naming.h"

bool view_wants(const struct output *output, struct table_name name)
{
    const struct filter *filter = &output->filter;
    for (size_t i = 0; i < filter->exclude_count; i++)
        if (filter_covers(filter->exclude[i], name, true))
            return false;
    for (size_t i = 0; i < filter->include_count; i++)
        if (filter_covers(filter->include[i], name, true))
            return true;
    return !filter->include_count;
}

static bool is_rename(const struct event *event)
{
    return event->op == EVENT_SCHEMA && event->former.db &&
           !table_name_equal(event->former, event->schema->name);
}

/* Gives false, and changes nothing, where the event cannot be trusted to say what became of each
 * hidden column: one that goes while another comes may be the same under a new name. */
static bool follow_columns(struct lineage *past, const struct event *event, struct arena *arena)
{
    if (event->op != EVENT_SCHEMA || !event->origins)
        return false;
    struct column_rename *fates = arena_new(arena, past->column_count, sizeof *fates);
    bool adds = false;
    for (size_t i = 0; past->column_count && i < event->schema->column_count; i++) {
        if (event->origins[i] == ORIGIN_NONE)
            adds = true;
        else if (event->origins[i] < past->column_count)
            fates[event->origins[i]].to = event->schema->columns[i].name;
        else
            return false;
    }
    for (size_t i = 0; i < past->column_count; i++) {
        fates[i].from = past->columns[i].name;
        if (adds && !fates[i].to && past->columns[i].hidden)
            return false;
    }
    lineage_rename_columns(past, (struct column_renames){fates, past->column_count});
    return true;
}

/* A rename that took a new copy is no event, but the stream notes it in the table's schema. */
static bool follow_copies(struct view *view, const struct viewpoint *viewpoint, uint64_t sequence,
                          struct lineage *past, struct error *err)
{
    struct arena *arena = &view->arena;
    struct lineage noted;
    if (!lineage_unpack(view->schema->lineage, arena, &noted, err))
        return false;
    for (size_t i = 0; i < noted.former_count; i++) {
        struct table_name former = noted.formers[i].name;
        if (naming_knows(past, former) ||
            !naming_tells_apart(&viewpoint->output->rules, former, view->schema->name))
            continue;
        const struct era *era = history_find(viewpoint->history, former, sequence - 1);
        struct lineage brought;
        if (!lineage_unpack(era ? era->lineage : (struct span){0}, arena, &brought, err))
            return false;
        lineage_rename(&brought, former, false, arena);
        lineage_succeed(&brought, past, arena);
        *past = brought;
    }
    return true;
}

/* After a replay: a rule may have been given the name that the table is yet to get. */
static bool follow_ahead(struct view *view, const struct viewpoint *viewpoint, uint64_t sequence,
                         struct lineage *past, struct error *err)
{
    struct table_name name = view->schema->name;
    size_t at = 0;
    for (const struct era *era; (era = history_next(viewpoint->history, UINT64_MAX, &at));) {
        for (; era && era->since > sequence; era = era->earlier) {
            struct lineage later;
            if (!lineage_unpack(era->lineage, &view->arena, &later, err))
                return false;
            if (naming_knows(&later, name) && !table_name_equal(era->name, name))
                lineage_rename(past, era->name, false, &view->arena);
        }
    }
    return true;
}

static bool bind_rules(struct view *view, const struct viewpoint *viewpoint,
                       const struct lineage *past, struct error *err)
{
    const struct shape_options options = {
        .rules = viewpoint->output->rules, .mask_key = viewpoint->mask_key, .schema = "{db}"};
    view->shape = shape_new(&options, view->schema, past, err);
    if (view->shape)
        return true;
    struct error cause = *err;
    return error_hint(err, "%s%s If only older events are so, \"tailrace replay\" can skip them.",
                      cause.hint,
                      rule_is_for_every_table(options.rules.items)
                          ? " What an output sets outside its `rules` must fit all of its tables."
                          : "");
}

static bool was_withheld(const struct view *view, const struct era *before, const size_t *origins,
                         size_t column)
{
    if (before && column < before->withheld.size)
        return before->withheld.bytes[column];
    for (size_t i = 0; i < view->schema->column_count; i++)
        if (origins[i] == column)
            return view->shape->places[i] == SHAPE_NOWHERE;
    return false;
}

static const size_t *show_origins(struct view *view, const struct era *before,
                                  const size_t *origins)
{
    size_t old_count = 0;
    for (size_t i = 0; i < view->schema->column_count; i++)
        if (origins[i] < SCHEMA_MAX_COLUMNS && origins[i] >= old_count)
            old_count = origins[i] + 1;
    size_t *places = arena_new(&view->arena, old_count, sizeof *places);
    for (size_t i = 0, place = 0; i < old_count; i++)
        places[i] = was_withheld(view, before, origins, i) ? ORIGIN_NONE : place++;

    const struct shape *shape = view->shape;
    size_t *shown = arena_new(&view->arena, shape->shown->column_count, sizeof *shown);
    for (size_t i = 0; i < shape->shown->column_count; i++) {
        size_t origin = origins[shape->sources[i]];
        shown[i] = origin < old_count ? places[origin] : ORIGIN_NONE;
    }
    return shown;
}

/* With all of the table's other names, also those that today's rules do not need. */
static void remember(struct view *view, struct history *history, const struct event *event,
                     const struct lineage *past)
{
    struct lineage lineage = view->shape ? view->shape->binding.lineage : *past;
    lineage.formers = past->formers;
    lineage.former_count = past->former_count;
    size_t count = view->shape && lineage.alias_count ? view->schema->column_count : 0;
    uint8_t *withheld = arena_new(&view->arena, count, 1);
    for (size_t i = 0; i < count; i++)
        withheld[i] = view->shape->places[i] == SHAPE_NOWHERE;
    history_note(history, &(struct era){.name = view->schema->name,
                                        .since = event->sequence,
                                        .lineage = lineage_pack(&lineage, &view->arena),
                                        .withheld = {withheld, count},
                                        .gone = event->notice == NOTICE_DROPPED});
}

static bool hides_any(const struct rules *rules, struct table_name name, const struct lineage *past)
{
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if ((rule->exclude.count || rule->columns.count || rule->mask_count) &&
            binding_applies(rule, name, past))
            return true;
    return false;
}

static bool apply_rules(struct view *view, const struct viewpoint *viewpoint,
                        const struct event *event, struct error *err)
{
    struct table_name name = view->schema->name;
    const struct era *before = history_find(
        viewpoint->history, is_rename(event) ? event->former : name, event->sequence - 1);
    struct lineage past;
    view->hides = true;
    if (!lineage_unpack(before ? before->lineage : (struct span){0}, &view->arena, &past, err))
        return false;
    /* Suspicion is remembered, so that a restart alone does not lift it. */
    const struct era *latest = history_find(viewpoint->history, name, event->sequence);
    struct lineage last;
    if (!lineage_unpack(latest ? latest->lineage : (struct span){0}, &view->arena, &last, err))
        return false;
    bool was_suspect = past.unseen || last.unseen;
    if (is_rename(event))
        lineage_rename(&past, event->former, false, &view->arena);
    bool followed = follow_columns(&past, event, &view->arena);
    if (!follow_copies(view, viewpoint, event->sequence, &past, err) ||
        !follow_ahead(view, viewpoint, event->sequence, &past, err))
        return false;
    view->hides = hides_any(&viewpoint->output->rules, name, &past);

    bool has_columns = view->schema->column_count > 0;
    bool fits = !has_columns || (bind_rules(view, viewpoint, &past, err) &&
                                 (followed || doubt_columns(view->shape, &past, err) ||
                                  error_context(err, "%s.%s", name.db, name.table)));
    bool is_new = !before || before->gone || was_suspect;
    past.unseen = was_suspect || (before && before->gone && event->notice != NOTICE_DROPPED);
    if (fits && has_columns &&
        !suspicion_clears(view, viewpoint, event->sequence, is_new, was_suspect, err)) {
        past.unseen = true;
        fits = false;
    }
    if (!fits) {
        shape_free(view->shape);
        view->shape = NULL;
    }
    if (view->shape || before || past.unseen || is_rename(event))
        remember(view, viewpoint->history, event, &past);
    if (view->shape && event->op == EVENT_SCHEMA && event->origins)
        view->origins = show_origins(view, before, event->origins);
    return fits;
}

struct view *view_new(const struct viewpoint *viewpoint, const struct event *event)
{
    struct view *view = mem_new(1, sizeof *view);
    view->schema = schema_hold(event->schema);
    view->wanted = view_wants(viewpoint->output, event->schema->name);
    struct error err;
    if (viewpoint->output->rules.count && !apply_rules(view, viewpoint, event, &err))
        view->misfit = arena_copy(&view->arena, &err, sizeof err);
    return view;
}

void view_free(struct view *view)
{
    if (!view)
        return;
    shape_free(view->shape);
    schema_release(view->schema);
    arena_free(&view->arena);
    free(view);
}
