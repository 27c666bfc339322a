#include "pipeline/event_trace.h"

/* A copy's rows are under the present names. */
static uint64_t place_of(const struct event *event)
{
    return event->sequence ? event->sequence : UINT64_MAX;
}

/* An earlier table of the same name counts too, unless it lives on under another. */
static bool is_of_table(const struct event_trace *trace, const struct event *event)
{
    struct table_name now = aliases_table(&trace->aliases, event->schema->name, place_of(event));
    if (table_name_equal(now, trace->table))
        return true;
    if (!table_name_equal(event->schema->name, trace->table))
        return false;
    const struct table *other = checkpoint_find(trace->checkpoint, now);
    return !other || other->state == TABLE_DROPPED;
}

static void forget_match(struct event_trace *trace)
{
    schema_release(trace->match.schema);
    trace->match.schema = NULL;
    arena_reset(&trace->arena);
}

/* Whether the row can be told from others under the event's schema. */
static bool find_match(struct event_trace *trace, const struct event *event)
{
    struct schema *schema = event->schema;
    size_t renames = aliases_count(&trace->aliases, place_of(event));
    if (trace->match.schema == schema && trace->match_renames == renames)
        return trace->matchable;
    forget_match(trace);
    struct row_name then = *trace->name;
    then.columns = (const char **)arena_new(&trace->arena, then.count, sizeof *then.columns);
    for (size_t i = 0; i < then.count; i++)
        then.columns[i] =
            aliases_column(&trace->aliases, schema->name, place_of(event), trace->name->columns[i]);
    struct error ignored;
    trace->match_renames = renames;
    trace->matchable =
        row_name_match(&then, schema_hold(schema), &trace->arena, &trace->match, &ignored) &&
        (trace->is_checked || trace->match.is_key || !schema->key_count);
    return trace->matchable;
}

static bool is_the_row(const struct event_trace *trace, const struct value *row)
{
    const struct row_match *match = &trace->match;
    for (size_t i = 0; row && i < match->count; i++)
        if (!row_match_has(match, i, row[match->columns[i]]))
            return false;
    return row != NULL;
}

/* Texts that differ may be equal to the source. */
static bool may_reach(const struct event_trace *trace, const struct event *cascade)
{
    const struct value *row = (const void *)trace->image.bytes;
    size_t count = cascade->schema->column_count;
    for (size_t i = 0; cascade->before && trace->image.size == count * sizeof *row && i < count;
         i++)
        if (cascade->before[i].kind != VALUE_ABSENT &&
            (row[i].kind == VALUE_NULL ||
             (row[i].kind == VALUE_INT && !value_equal(&row[i], &cascade->before[i]))))
            return false;
    return true;
}

/* Once a cascade that nothing could follow may have taken it, the row is not known to be there. */
static void follow_table(struct event_trace *trace, const struct event *event)
{
    const struct schema *schema = event->schema;
    bool ends = event->op == EVENT_TRUNCATE || event->notice == NOTICE_COPY_BEGIN;
    if (event->notice == NOTICE_CASCADE) {
        if (!may_reach(trace, event))
            return;
        ends = !event->after || !schema->key_count;
        for (size_t i = 0; !ends && i < schema->key_count; i++)
            ends = event->after[schema->key[i]].kind != VALUE_ABSENT;
    }
    trace->image.size = 0;
    if (ends)
        trace->seen.copies = 0;
}

static void count_change(struct event_trace *trace, const struct event *event, bool was, bool is)
{
    struct sighting *seen = &trace->seen;
    seen->events++;
    seen->last = event->sequence;
    trace->image.size = 0;
    if (is && event->schema->key_count)
        buffer_add(&trace->image, event->after, event->schema->column_count * sizeof *event->after);
    if (event->schema->key_count)
        seen->copies = is;
    else
        seen->copies = seen->copies - (was && seen->copies) + is;
    for (size_t i = 0; i < trace->recipient_count; i++)
        trace->recipients[i].passed += event->sequence <= trace->recipients[i].delivered;
}

void event_trace_survey(struct event_trace *trace, const struct event *event)
{
    if (event->sequence && event->sequence <= trace->surveyed)
        return;
    if (event->sequence)
        trace->surveyed = event->sequence;
    aliases_note(&trace->aliases, event);
    if (!is_of_table(trace, event))
        return;
    if (!event_row(event)) {
        follow_table(trace, event);
        return;
    }
    if (!find_match(trace, event)) {
        trace->seen.unsearched++;
        return;
    }
    bool was = is_the_row(trace, event->before);
    bool is = is_the_row(trace, event->after);
    if (!event->sequence)
        trace->seen.staged += is;
    else if (was || is)
        count_change(trace, event, was, is);
}

bool event_trace_rewind(struct event_trace *trace)
{
    size_t known = aliases_count(&trace->aliases, UINT64_MAX);
    if (known == trace->renames_known)
        return false;
    trace->renames_known = known;
    trace->seen = (struct sighting){0};
    trace->surveyed = 0;
    for (size_t i = 0; i < trace->recipient_count; i++)
        trace->recipients[i].passed = 0;
    forget_match(trace);
    return true;
}

static bool is_due(const struct event_trace *trace, const struct event *event)
{
    for (size_t i = 0; i < trace->recipient_count; i++)
        if (trace->recipients[i].delivered < event->sequence)
            return true;
    return false;
}

/* Whether `before` has a value outside the key; with an `after`, one that this lacks. */
static bool has_past(const struct event *event)
{
    const struct schema *schema = event->schema;
    for (size_t i = 0; event->before && i < schema->column_count; i++) {
        if (!schema_in_key(schema, i) && event->before[i].kind != VALUE_ABSENT &&
            !(event->after && value_equal(&event->before[i], &event->after[i])))
            return true;
    }
    return false;
}

/* With no key, only its values say which row a consumer is to delete, and nothing tells a live
 * row's events from those of its past copies. */
static enum event_fate judge_keyless(struct event_trace *trace, const struct event *event,
                                     bool live)
{
    if (live)
        return EVENT_STAYS;
    if (is_due(trace, event)) {
        trace->unsent++;
        return EVENT_STAYS;
    }
    return event->after && !is_the_row(trace, event->after) ? EVENT_LOSES_BEFORE : EVENT_GOES;
}

enum event_fate event_trace_judge(struct event_trace *trace, const struct event *event, bool live)
{
    if (event->sequence > trace->surveyed || !event_row(event) || !is_of_table(trace, event) ||
        !find_match(trace, event) ||
        !(is_the_row(trace, event->before) || is_the_row(trace, event->after)))
        return EVENT_STAYS;
    if (!event->sequence)
        return live ? EVENT_STAYS : EVENT_GOES;
    if (!event->schema->key_count)
        return judge_keyless(trace, event, live);
    if (event->sequence != trace->seen.last)
        return EVENT_GOES;
    if (event->after && live)
        return has_past(event) ? EVENT_LOSES_BEFORE : EVENT_STAYS;
    if (event->after || !is_due(trace, event))
        return EVENT_GOES;
    trace->kept_deletion = true;
    return has_past(event) ? EVENT_KEEPS_KEY : EVENT_STAYS;
}

void event_trace_free(struct event_trace *trace)
{
    forget_match(trace);
    arena_free(&trace->arena);
    buffer_free(&trace->image);
    aliases_free(&trace->aliases);
}
