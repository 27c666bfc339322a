#include "shape/shape.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "shape/mask.h"
#include "shape/naming.h"
#include "shape/present.h"
#include "shape/text.h"

bool shape_options_are_plain(const struct shape_options *options)
{
    return !options->rules.count && !options->followed.count &&
           strcmp(options->schema, "{db}") == 0 && !options->lower && !options->booleans &&
           !options->committed_at;
}

static bool bind_all(struct shape *shape, const struct shape_options *options,
                     const struct lineage *past, struct error *err)
{
    if (!binding_make(&options->rules, shape->raw, past, &shape->arena, &shape->binding, err))
        return false;
    naming_follow(&options->followed, shape->raw->name, past, &shape->binding.lineage);
    shape->binding.lineage.from_gap = options->followed.count && (past->unseen || past->from_gap);
    shape->binding.lineage.late = options->followed.count && past->late;
    return true;
}

struct shape *shape_new(const struct shape_options *options, struct schema *raw,
                        const struct lineage *past, struct error *err)
{
    struct shape *shape = mem_new(1, sizeof *shape);
    struct arena *arena = &shape->arena;
    struct lineage own;
    shape->raw = schema_hold(raw);
    if (!lineage_unpack(lineage_pack(past, arena), arena, &own, err) ||
        !bind_all(shape, options, &own, err) || !present(shape, options, err)) {
        shape_free(shape);
        return NULL;
    }
    shape->warned = arena_new(arena, raw->column_count, sizeof *shape->warned);
    for (size_t i = 0; !shape->masker && i < raw->column_count; i++)
        if (shape->binding.columns[i].steps)
            shape->masker = masker_new(options->mask_key);
    return shape;
}

struct shape *shape_again(const struct shape_options *options, struct schema *shown,
                          struct error *err)
{
    struct arena arena = {0};
    struct lineage past;
    struct shape *shape = lineage_unpack(shown->lineage, &arena, &past, err)
                              ? shape_new(options, schema_origin(shown), &past, err)
                              : NULL;
    arena_free(&arena);
    return shape;
}

void shape_free(struct shape *shape)
{
    if (!shape)
        return;
    masker_free(shape->masker);
    schema_release(shape->shown);
    schema_release(shape->raw);
    arena_free(&shape->arena);
    free(shape);
}

const char *shape_outdates(const struct shape *shape, const struct schema *stored)
{
    const struct schema *now = shape->shown;
    if (now->column_count != stored->column_count)
        return "the rules changed which columns it has";
    for (size_t i = 0; i < now->column_count; i++) {
        if (!text_same(now->columns[i].name, stored->columns[i].name))
            return "the rules changed which columns it has";
        if (!text_same(now->columns[i].treatment, stored->columns[i].treatment))
            return "the rules or the mask key changed how its columns are masked or cleaned";
        if (now->columns[i].type != stored->columns[i].type)
            return "warehouse.tinyint1 changed";
    }
    const struct presentation *is = &now->presentation;
    const struct presentation *was = &stored->presentation;
    if (now->filter != stored->filter)
        return "the rules changed which rows it has";
    if (is->mode != was->mode)
        return "the rules changed its mode";
    if (!text_same(is->target.db, was->target.db) ||
        !text_same(is->target.table, was->target.table))
        return "warehouse.schema or the rules changed its name in the warehouse";
    if (is->lower != was->lower)
        return "warehouse.names changed";
    return is->committed_at != was->committed_at ? "warehouse.committed_at changed" : NULL;
}

enum where_verdict shape_test(const struct shape *shape, const struct value *raw)
{
    enum where_verdict all = WHERE_YES;
    for (size_t i = 0; all != WHERE_NO && i < shape->binding.filter_count; i++) {
        enum where_verdict one = where_test(shape->binding.filters[i], raw);
        if (one != WHERE_YES)
            all = one;
    }
    return all;
}

static struct value as_boolean(struct shape *shape, size_t column, struct value value)
{
    if (value.kind != VALUE_INT || value.integer == 0 || value.integer == 1)
        return value;
    const struct schema *raw = shape->raw;
    if (!shape->warned[column])
        log_warn("column \"%s\" of %s.%s holds a number other than 0 and 1, which becomes true. "
                 "To keep the numbers, declare it TINYINT without (1), or set warehouse.tinyint1 "
                 "= \"smallint\".",
                 raw->columns[column].name, raw->name.db, raw->name.table);
    shape->warned[column] = true;
    return value_int(1);
}

struct value shape_cell(struct shape *shape, size_t column, struct value value, struct arena *arena)
{
    const struct column_steps *steps = shape->binding.columns[column].steps;
    if (steps)
        return mask_apply(shape->masker, steps, &shape->raw->columns[column], value, arena);
    if (shape->shown->columns[shape->places[column]].type == TYPE_BOOLEAN)
        return as_boolean(shape, column, value);
    return value;
}

struct value *shape_row(struct shape *shape, const struct value *raw, bool only_key,
                        struct arena *arena)
{
    const struct schema *shown = shape->shown;
    const size_t *sources = shape->sources;
    struct value *row = arena_alloc(arena, shown->column_count * sizeof *row);
    for (size_t i = 0; i < shown->column_count; i++)
        row[i] = only_key ? (struct value){.kind = VALUE_ABSENT}
                          : shape_cell(shape, sources[i], raw[sources[i]], arena);
    for (size_t i = 0; only_key && i < shown->key_count; i++) {
        size_t source = sources[shown->key[i]];
        row[shown->key[i]] = shape_cell(shape, source, raw[source], arena);
    }
    return row;
}

static bool refuse_text(const struct column *column, struct error *err)
{
    return error_set(err, ERROR_USAGE, "column \"%s\" is of type %s, and has no such value",
                     column->name, column->source_type);
}

static bool loses_identity(const struct column_steps *steps)
{
    for (size_t i = 0; i < steps->step_count; i++) {
        enum step step = steps->steps[i];
        if (step == STEP_NULL || step == STEP_REDACT || step == STEP_LAST4)
            return true;
    }
    return false;
}

bool shape_value(const struct shape_options *options, struct schema *stored, size_t column,
                 const char *text, struct arena *arena, struct value *out, struct error *err)
{
    const struct column *shown = &stored->columns[column];
    const struct schema *raw = schema_origin(stored);
    size_t source = schema_find_column(raw, shown->name);
    struct span given = text_span(text);
    if (!text_to_value(&raw->columns[source], given, arena, out))
        return refuse_text(&raw->columns[source], err);
    if (shown->type == TYPE_BOOLEAN)
        *out = value_int(out->integer != 0);
    if (!shown->treatment)
        return true;
    struct shape *shape = shape_again(options, stored, err);
    size_t place = shape ? shape->places[source] : SHAPE_NOWHERE;
    bool same = place != SHAPE_NOWHERE &&
                text_same(shape->shown->columns[place].treatment, shown->treatment);
    bool lossy = same && loses_identity(shape->binding.columns[source].steps);
    if (same)
        *out = shape_cell(shape, source, *out, arena);
    shape_free(shape);
    if (lossy) {
        error_set(err, ERROR_USAGE, "the mask of column \"%s\" makes different values equal",
                  shown->name);
        return error_hint(err, "Name the row by columns that are hashed or not masked.");
    }
    if (same)
        return true;
    error_set(err, ERROR_USAGE, "column \"%s\" was stored under other rules or another mask key",
              shown->name);
    return error_hint(err, "Use the settings file that the agent runs with.");
}
