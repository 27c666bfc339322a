#include "pipeline/summary.h"

#include <stdlib.h>

#include "base/mem.h"

static struct buffer *next_clause(struct buffer *out)
{
    if (out->size)
        buffer_add_text(out, "; ");
    return out;
}

static bool is_retyped(const struct column *a, const struct column *b)
{
    return a->type != b->type || a->precision != b->precision || a->scale != b->scale ||
           a->length != b->length || a->is_unsigned != b->is_unsigned ||
           (a->source_type && b->source_type && strcmp(a->source_type, b->source_type) != 0);
}

char *summary_of_change(const struct schema *from, const struct schema *to, const size_t *origins)
{
    struct buffer out = {0};
    bool *kept = mem_new(from->column_count, sizeof *kept);
    if (!table_name_equal(from->name, to->name))
        buffer_printf(&out, "renamed the table to %s.%s", to->name.db, to->name.table);
    for (size_t i = 0; i < to->column_count; i++) {
        const struct column *column = &to->columns[i];
        size_t origin = origins ? origins[i] : record_origin(from, column->name);
        if (origin >= from->column_count) {
            buffer_printf(next_clause(&out), "added \"%s\"", column->name);
            continue;
        }
        const struct column *old = &from->columns[origin];
        kept[origin] = true;
        if (strcmp(old->name, column->name) != 0)
            buffer_printf(next_clause(&out), "renamed \"%s\" to \"%s\"", old->name, column->name);
        if (is_retyped(old, column))
            buffer_printf(next_clause(&out), "changed the type of \"%s\"", column->name);
    }
    for (size_t i = 0; i < from->column_count; i++)
        if (!kept[i])
            buffer_printf(next_clause(&out), "dropped \"%s\"", from->columns[i].name);
    free(kept);
    return out.size ? buffer_take_text(&out) : NULL;
}
