/* The source's side of `verify`. A column that rules leave alone passes as the source's own text.
 */
#include <stdlib.h>

#include "base/mem.h"
#include "shape/doubt.h"
#include "shape/source_private.h"
#include "shape/text.h"

struct shaped_audit {
    const struct source_audit_ops *ops;
    const struct shape_options *options;
    struct source_audit *inner;
    struct shape *shape; /* from `present` */
    struct arena arena;  /* for one row */
    text_consumer *consume;
    void *context;
};

static struct shaped_audit *own(struct source_audit *audit)
{
    return (struct shaped_audit *)audit;
}

static struct source_audit *audit_open(struct source_conn *handle, struct table_name name,
                                       struct audited_table *out, struct error *err)
{
    const struct shaped_conn *conn = shaped_conn(handle);
    const struct source_audit_ops *ops = conn->source->inner->ops->audit;
    struct source_audit *inner = ops->open(conn->inner, name, out, err);
    if (!inner)
        return NULL;
    struct shaped_audit *audit = mem_new(1, sizeof *audit);
    *audit = (struct shaped_audit){.ops = ops, .options = conn->source->options, .inner = inner};
    return (struct source_audit *)audit;
}

static void audit_close(struct source_audit *handle)
{
    struct shaped_audit *audit = own(handle);
    if (!audit)
        return;
    audit->ops->close(audit->inner);
    shape_free(audit->shape);
    arena_free(&audit->arena);
    free(audit);
}

/* Under other settings, values that the stream hides would be sent to the sink, or mended into it.
 */
static bool check_settings(const struct shape_options *options, struct schema *stored,
                           struct error *err)
{
    struct shape *shape = shape_again(options, stored, err);
    const char *reason = shape ? shape_outdates(shape, stored) : "its rules changed";
    shape_free(shape);
    if (!reason)
        return true;
    error_set(err, ERROR_TABLE, "these settings are not those that it was copied with: %s", reason);
    return error_hint(err, "Use the agent's settings file, or have the agent load this one first.");
}

static bool audit_present(struct source_audit *handle, struct schema *stored,
                          struct audited_table *table, struct error *err)
{
    struct shaped_audit *audit = own(handle);
    struct lineage past;
    if (!check_settings(audit->options, stored, err) ||
        !lineage_unpack(stored->lineage, &audit->arena, &past, err))
        return false;
    audit->shape = shape_new(audit->options, table->schema, &past, err);
    if (!audit->shape || !doubt_columns(audit->shape, &past, err))
        return false;
    table->schema = audit->shape->shown;
    table->hides_key = audit->shape->hides_key;
    return true;
}

static bool audit_unchanged(struct source_audit *audit, struct error *err)
{
    return own(audit)->ops->unchanged(own(audit)->inner, err);
}

static bool audit_split(struct source_audit *audit, const char *lower, uint64_t rows, char **upper,
                        struct error *err)
{
    return own(audit)->ops->split(own(audit)->inner, lower, rows, upper, err);
}

static bool is_changed(const struct shape *shape, size_t column)
{
    size_t place = shape->places[column];
    return place != SHAPE_NOWHERE &&
           (shape->binding.columns[column].steps ||
            shape->shown->columns[place].type != shape->raw->columns[column].type);
}

static bool pass_row(void *context, const struct span *texts, struct error *err)
{
    struct shaped_audit *audit = context;
    struct shape *shape = audit->shape;
    struct arena *arena = &audit->arena;
    const struct schema *raw = shape->raw;
    arena_reset(arena);
    struct value *values = arena_new(arena, raw->column_count, sizeof *values);
    for (size_t i = 0; i < raw->column_count; i++)
        if ((shape->binding.columns[i].filtered || is_changed(shape, i)) &&
            !text_to_value(&raw->columns[i], texts[i], arena, &values[i]))
            return error_set(err, ERROR_TABLE, "cannot read a value of column \"%s\"",
                             raw->columns[i].name);
    if (shape_test(shape, values) != WHERE_YES)
        return true;
    struct span *shown = arena_new(arena, shape->shown->column_count, sizeof *shown);
    for (size_t i = 0; i < shape->shown->column_count; i++) {
        size_t source = shape->sources[i];
        shown[i] = is_changed(shape, source)
                       ? text_from_value(&shape->shown->columns[i],
                                         shape_cell(shape, source, values[source], arena), arena)
                       : texts[source];
    }
    return audit->consume(audit->context, shown, err);
}

static void interpose(struct shaped_audit *audit, text_consumer **consume, void **context)
{
    if (!audit->shape->changes_rows)
        return;
    audit->consume = *consume;
    audit->context = *context;
    *consume = pass_row;
    *context = audit;
}

static bool audit_read(struct source_audit *audit, struct key_range range, text_consumer *consume,
                       void *context, struct error *err)
{
    interpose(own(audit), &consume, &context);
    return own(audit)->ops->read(own(audit)->inner, range, consume, context, err);
}

static bool audit_read_keys(struct source_audit *audit, const struct key_page *keys,
                            text_consumer *consume, void *context, struct error *err)
{
    interpose(own(audit), &consume, &context);
    return own(audit)->ops->read_keys(own(audit)->inner, keys, consume, context, err);
}

const struct source_audit_ops shaped_audit_ops = {
    .open = audit_open,
    .present = audit_present,
    .close = audit_close,
    .unchanged = audit_unchanged,
    .split = audit_split,
    .read = audit_read,
    .read_keys = audit_read_keys,
};
