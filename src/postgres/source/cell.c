#include "postgres/source/cell.h"

#include "model/native.h"
#include "model/oid.h"
#include "model/value_parse.h"

enum {
    LENGTH_WORD = 4, /* which modifiers count in */
};

static void set_sizes(struct column *column, int32_t modifier)
{
    uint32_t stored = modifier < LENGTH_WORD ? 0 : (uint32_t)modifier - LENGTH_WORD;
    if (column->type == TYPE_TEXT) {
        column->length = stored;
    } else if (column->type == TYPE_DATETIME || column->type == TYPE_TIMESTAMP) {
        column->scale =
            modifier < 0 || modifier > CALENDAR_MAX_SCALE ? CALENDAR_MAX_SCALE : (uint32_t)modifier;
    } else if (column->type == TYPE_DECIMAL && (stored & 0xffff) <= stored >> 16) {
        /* A scale that is negative, or above the precision, leaves a numeric of any size. */
        column->precision = stored >> 16;
        column->scale = stored & 0xffff;
    }
}

void pgs_cell_column(uint32_t oid, int32_t modifier, bool is_array, struct arena *arena,
                     struct column *column)
{
    const struct native *native = native_by_oid(oid);
    if (!native) {
        native = native_by_oid(OID_TEXT);
        modifier = -1;
    }
    column->type = is_array ? TYPE_NATIVE : native_own_type(native);
    column->verbatim = true;
    column->precision = column->scale = 0;
    column->length = 0;
    column->native_type = NULL;
    if (column->type == TYPE_NATIVE)
        column->native_type = native_name(arena, native, modifier, is_array);
    set_sizes(column, modifier);
}

bool pgs_cell_decode(const struct column *column, struct span text, struct arena *arena,
                     struct value *out, struct error *err)
{
    enum type type = column->type;
    if (!value_parse(type, text, arena, out))
        return error_set(err, ERROR_STALE, "a value does not fit the definition of column \"%s\"",
                         column->name);
    if ((type != TYPE_DATETIME && type != TYPE_TIMESTAMP) || !value_is_infinite(out) ||
        text.bytes[text.size - 1] == 'y')
        return true;
    error_set(err, ERROR_TABLE, "column \"%s\" holds a time that cannot be told from infinity",
              column->name);
    return error_hint(err, "It is on 10 January 294247. Change it at the source, then run "
                           "`tailrace resnapshot` for the table.");
}
