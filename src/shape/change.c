#include "shape/change.h"

#include "base/text.h"

static bool filter_is_untouched(const struct shape *shape, const struct value *after)
{
    for (size_t i = 0; i < shape->raw->column_count; i++)
        if (shape->binding.columns[i].filtered && after[i].kind != VALUE_ABSENT)
            return false;
    return true;
}

/* A sink ignores a delete or a partial update of a keyed row that it lacks, and takes a whole
 * update of one for an insert. So it can often be told of a row that it may or may not have. */
enum change_outcome change_row(struct shape *shape, const struct record *record, bool in_full,
                               struct arena *arena, struct record *out)
{
    enum where_verdict was = record->before ? shape_test(shape, record->before) : WHERE_NO;
    enum where_verdict is = record->after ? shape_test(shape, record->after) : WHERE_NO;
    if (was == WHERE_NO && is == WHERE_NO)
        return CHANGE_VANISHES;
    *out = (struct record){
        .kind = was == WHERE_NO  ? RECORD_INSERT
                : is == WHERE_NO ? RECORD_DELETE
                                 : RECORD_UPDATE,
        .epoch = record->epoch,
        .value_count = shape->shown->column_count,
    };
    if (was != WHERE_NO)
        out->before =
            shape_row(shape, record->before, shape->raw->key_count > 0 && !in_full, arena);
    if (is == WHERE_NO)
        return CHANGE_PASSES;
    out->after = shape_row(shape, record->after, false, arena);
    bool partial = value_any_absent(out->after, out->value_count);
    bool known = is == WHERE_YES
                     ? was == WHERE_YES || !partial
                     : partial && was != WHERE_NO && filter_is_untouched(shape, record->after);
    return known ? CHANGE_PASSES : CHANGE_UNKNOWABLE;
}

static bool filters_alike(const struct shape *from, const struct shape *to, const size_t *origins)
{
    for (size_t i = 0; i < to->raw->column_count; i++)
        if (to->binding.columns[i].filtered &&
            (origins[i] == ORIGIN_NONE || !from->binding.columns[origins[i]].filtered))
            return false;
    return from->shown->filter == to->shown->filter;
}

static bool treated_alike(const struct column *a, const struct column *b)
{
    return text_same(a->treatment, b->treatment) &&
           (a->type == TYPE_BOOLEAN) == (b->type == TYPE_BOOLEAN);
}

/* A column that the sink has, and that is withheld from now on, must go without a trace. */
static bool withdraws_column(const struct shape *from, const struct shape *to,
                             const size_t *origins)
{
    for (size_t i = 0; i < to->raw->column_count; i++)
        if (to->places[i] == SHAPE_NOWHERE && origins[i] != ORIGIN_NONE &&
            from->places[origins[i]] != SHAPE_NOWHERE)
            return true;
    return false;
}

const char *change_alter(const struct shape *from, struct shape *to, const struct record *record,
                         struct arena *arena, struct record *out)
{
    static const char reshaped[] = "an ALTER changed what its rules make of a column";
    const struct schema *shown = to->shown;
    if (from->shown->presentation.mode != shown->presentation.mode)
        return "the rules for its new name give it another mode";
    if (!filters_alike(from, to, record->origins))
        return "an ALTER changed which rows its rules may keep";
    if (withdraws_column(from, to, record->origins))
        return reshaped;
    size_t *origins = arena_new(arena, shown->column_count, sizeof *origins);
    struct value *fills = arena_new(arena, shown->column_count, sizeof *fills);
    for (size_t i = 0; i < shown->column_count; i++) {
        size_t source = to->sources[i];
        size_t origin = record->origins[source];
        origins[i] = origin == ORIGIN_NONE ? ORIGIN_NONE : from->places[origin];
        if (origin == ORIGIN_NONE)
            fills[i] = shape_cell(to, source, record->after[source], arena);
        if (origin == ORIGIN_NONE
                ? fills[i].kind == VALUE_ABSENT
                : origins[i] == SHAPE_NOWHERE ||
                      !treated_alike(&from->shown->columns[origins[i]], &shown->columns[i]))
            return reshaped;
    }
    *out = *record;
    out->schema = to->shown;
    out->origins = origins;
    out->after = fills;
    out->value_count = shown->column_count;
    return NULL;
}
