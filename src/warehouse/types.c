#include "warehouse/types.h"

#include "model/native.h"

enum {
    BTREE_ENTRY_BYTES = 2704,
    BTREE_HEADER_BYTES = 8,
    VARLENA_BYTES = 7,    /* a length word and its alignment */
    FIXED_KEY_BYTES = 48, /* covers numeric(65), the largest type of bounded size */
    UINT64_DIGITS = 20,
};

static const struct {
    const char *element;
    uint32_t element_oid;
    uint32_t digits; /* integers: the most that a value has */
} TYPES[TYPE_COUNT] = {
    [TYPE_INT16] = {"int2", 21, 5},
    [TYPE_INT32] = {"int4", 23, 10},
    [TYPE_INT64] = {"int8", OID_INT8, 19},
    [TYPE_UINT64] = {"numeric", 1700, UINT64_DIGITS},
    [TYPE_DECIMAL] = {"numeric", 1700, 0},
    [TYPE_FLOAT] = {"float4", OID_FLOAT4, 0},
    [TYPE_DOUBLE] = {"float8", 701, 0},
    [TYPE_BIT] = {"varbit", 1562, 0},
    [TYPE_TEXT] = {"text", OID_TEXT, 0},
    [TYPE_BYTES] = {"bytea", OID_BYTEA, 0},
    [TYPE_DATE] = {"date", 1082, 0},
    [TYPE_DATETIME] = {"timestamp", 1114, 0},
    [TYPE_TIMESTAMP] = {"timestamptz", 1184, 0},
    [TYPE_TIME] = {"interval", 1186, 0},
    [TYPE_JSON] = {"jsonb", 3802, 0},
    [TYPE_GEOMETRY] = {"bytea", OID_BYTEA, 0},
    /* PostgreSQL has no arrays of arrays, so a vector travels as text. */
    [TYPE_VECTOR] = {"text", OID_TEXT, 0},
    [TYPE_BOOLEAN] = {"bool", 16, 0},
    [TYPE_NATIVE] = {"text", OID_TEXT, 0},
};

static bool is_any_number(const struct column *column)
{
    return column->type == TYPE_DECIMAL && !column->precision;
}

const char *types_element_name(enum type type)
{
    return TYPES[type].element;
}

uint32_t types_element_oid(enum type type)
{
    return TYPES[type].element_oid;
}

const char *types_parameter(struct arena *arena, const struct column *column, size_t number)
{
    return arena_printf(arena, "$%zu%s::%s", number, column->type == TYPE_NATIVE ? "::text" : "",
                        native_type_of(arena, column));
}

/* A cast drops the padding of a character(n), and adds a mask to an inet. But it alone leaves XML
 * as it is stored. */
void types_add_encoded(struct buffer *sql, const struct column *column, const char *expression)
{
    if (column->type != TYPE_NATIVE)
        buffer_add_text(sql, expression);
    else if (strcmp(column->native_type, "xml") == 0)
        buffer_printf(sql, "(%s)::text", expression);
    else
        buffer_printf(sql, "CASE WHEN (%s) IS NOT NULL THEN concat(%s) END", expression,
                      expression);
}

void types_add_hashable(struct buffer *sql, const struct column *column, const char *prefix,
                        const char *quoted)
{
    const struct native *native = native_find(column->native_type);
    if (column->type == TYPE_BIT)
        buffer_printf(sql, "%s%s::text", prefix, quoted);
    else if (!native || !native->stand_in)
        buffer_printf(sql, "%s%s", prefix, quoted);
    else if (native_is_array(column->native_type))
        buffer_printf(sql, "%s(%s%s[1])", native->stand_in, prefix, quoted);
    else
        buffer_printf(sql, "%s(%s%s)", native->stand_in, prefix, quoted);
}

bool types_folds(const struct column *column)
{
    return column->type == TYPE_FLOAT || column->type == TYPE_DOUBLE || is_any_number(column);
}

bool types_has_twins(const struct column *column)
{
    const struct native *native = native_find(column->native_type);
    return column->type == TYPE_JSON || (native && native->has_twins);
}

static uint32_t whole_digits(const struct column *column)
{
    return column->type == TYPE_DECIMAL ? column->precision - column->scale
                                        : TYPES[column->type].digits;
}

static bool is_exact_number(const struct column *column)
{
    return column->type == TYPE_DECIMAL || TYPES[column->type].digits;
}

bool types_widens(const struct column *from, const struct column *to)
{
    if (is_any_number(from) || is_any_number(to))
        return is_exact_number(from) && is_any_number(to);
    if (from->type == TYPE_DECIMAL)
        return to->type == TYPE_DECIMAL && to->scale >= from->scale &&
               whole_digits(to) >= whole_digits(from);
    if (TYPES[from->type].digits)
        return whole_digits(to) >= whole_digits(from);
    return from->type == TYPE_FLOAT && to->type == TYPE_DOUBLE;
}

bool types_casts(const struct column *from, const struct column *to)
{
    if (is_any_number(from) || is_any_number(to))
        return types_widens(from, to);
    if (is_exact_number(from) && is_exact_number(to))
        return to->scale >= from->scale;
    if (from->type == TYPE_BIT && to->type == TYPE_BIT)
        return to->precision >= from->precision;
    return (from->type == TYPE_DATE && to->type == TYPE_DATETIME) || types_widens(from, to);
}

const char *types_convert(struct arena *arena, const char *quoted, const char *from,
                          const struct column *to, bool kept)
{
    /* Of the numbers, only integer has casts to and from boolean. */
    if (to->type == TYPE_BOOLEAN ? strcmp(from, "smallint") == 0
                                 : strcmp(from, "boolean") == 0 && TYPES[to->type].digits)
        return arena_printf(arena, "%s::int4", quoted);
    if (!kept && to->type != TYPE_TEXT)
        return "NULL";
    /* A cast between bit strings would add its zeros on the right. */
    return to->type == TYPE_BIT ? arena_printf(arena, "%s::int8", quoted) : quoted;
}

static uint64_t key_bytes(const struct column *column)
{
    /* A unique index would take twins for one key, while one of them is still on its way out. */
    if (types_has_twins(column))
        return BTREE_ENTRY_BYTES;
    if (column->verbatim) /* the source's own btree has held it */
        return FIXED_KEY_BYTES;
    switch (column->type) {
    case TYPE_TEXT:
        return 4 * column->length + VARLENA_BYTES;
    case TYPE_BYTES:
        return column->length + VARLENA_BYTES;
    case TYPE_GEOMETRY:
    case TYPE_VECTOR:
        return BTREE_ENTRY_BYTES;
    default:
        return FIXED_KEY_BYTES;
    }
}

bool types_key_fits(const struct schema *schema)
{
    uint64_t bytes = BTREE_HEADER_BYTES;
    if (schema->presentation.mode == MODE_HISTORY) /* whose index also has _cdc_valid_to */
        bytes += FIXED_KEY_BYTES;
    for (size_t i = 0; i < schema->key_count; i++)
        bytes += key_bytes(&schema->columns[schema->key[i]]);
    return bytes <= BTREE_ENTRY_BYTES;
}
