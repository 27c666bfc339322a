#include "mysql/ddl/widening.h"

#include "base/map.h"
#include "mysql/binlog/fixed_text.h"
#include "mysql/ddl/data_type.h"

static bool keeps_integer(const struct column *from, const struct column *to)
{
    static const unsigned signed_digits[] = {[1] = 3, [2] = 5, [3] = 7, [4] = 10, [8] = 19};
    unsigned bits = data_type_integer_bits(from);
    if (to->type != TYPE_DECIMAL)
        return data_type_integer_bits(to) >= bits + (from->is_unsigned && !to->is_unsigned);
    unsigned digits = signed_digits[bits / 8] + (from->is_unsigned && (bits == 24 || bits == 64));
    return to->precision >= digits + to->scale;
}

/* A FLOAT(m,d) rounds what it is given. */
static bool keeps_real(const struct column *from, const struct column *to)
{
    if (to->precision)
        return to->type == from->type && to->precision == from->precision &&
               to->scale == from->scale;
    return to->type == from->type || to->type == TYPE_DOUBLE;
}

static bool same_label(struct span a, struct span b)
{
    return a.bytes && b.bytes && span_equal(a, b);
}

bool widening_appends_labels(const struct column *from, const struct column *to)
{
    for (size_t i = 0; i < from->label_count; i++)
        if (i == to->label_count || !same_label(from->labels[i], to->labels[i]))
            return false;
    return true;
}

static bool keeps_enum(const struct column *from, const struct column *to)
{
    struct map labels = {0};
    for (size_t i = 0; i < to->label_count; i++)
        if (to->labels[i].bytes)
            map_put(&labels, to->labels[i].bytes, to->labels[i].size, &to->labels[i]);
    bool kept = true;
    for (size_t i = 0; kept && i < from->label_count; i++)
        kept =
            from->labels[i].bytes && map_get(&labels, from->labels[i].bytes, from->labels[i].size);
    map_free(&labels, NULL);
    return kept;
}

/* A SET's text lists its members in the order of the labels. */
static bool keeps_set(const struct column *from, const struct column *to)
{
    size_t kept = 0;
    for (size_t i = 0; i < to->label_count && kept < from->label_count; i++)
        kept += same_label(from->labels[kept], to->labels[i]);
    return kept == from->label_count;
}

/* Labels that are not known agree only with each other, in their places. */
static bool same_labels(const struct column *from, const struct column *to)
{
    if (from->label_count != to->label_count)
        return false;
    for (size_t i = 0; i < from->label_count; i++)
        if ((from->labels[i].bytes || to->labels[i].bytes) &&
            !same_label(from->labels[i], to->labels[i]))
            return false;
    return true;
}

static bool same_charset(const struct column *from, const struct column *to)
{
    return from->charset && to->charset ? strcmp(from->charset, to->charset) == 0
                                        : from->charset == to->charset;
}

/* The most bytes that one byte becomes, or 0 if a character may be lost. */
static unsigned growth(const struct column *from, const struct column *to)
{
    if (same_charset(from, to))
        return 1;
    if (!from->charset || !encoding_is_utf8(to->charset))
        return 0;
    if (strcmp(from->charset, "ascii") == 0 || strcmp(from->charset, "utf8mb3") == 0)
        return 1;
    if (strcmp(from->charset, "latin1") != 0 && strcmp(to->charset, "utf8mb4") != 0)
        return 0;
    return strcmp(from->charset, "utf32") == 0 ? 1 : 3;
}

static bool keeps_string(const struct column *from, const struct column *to)
{
    unsigned factor = growth(from, to);
    if (!factor)
        return false;
    if (data_type_has_labels(to))
        return column_is(from, to->source_type) &&
               (same_labels(from, to) ||
                (column_is(to, "set") ? keeps_set(from, to) : keeps_enum(from, to)));
    if (column_is(to, "binary"))
        return column_is(from, "binary") && to->length == from->length;
    if (column_is(to, "char") && !column_is(from, "char"))
        return false;
    if (!data_type_is_large(to))
        return to->length >= from->length;
    if (!data_type_is_large(from))
        factor = encoding_max_bytes(to->charset);
    /* No value is over 1 GB, the most that a packet holds. */
    return to->length >= from->length * factor || to->length == UINT32_MAX;
}

bool widening_keeps_values(const struct column *from, const struct column *to)
{
    if (to->is_unsigned && !from->is_unsigned)
        return false;
    if (fixed_text_find(from->source_type) || fixed_text_find(to->source_type))
        return column_is(to, from->source_type);
    if (data_type_integer_bits(from))
        return keeps_integer(from, to);
    switch (from->type) {
    case TYPE_DECIMAL:
        return to->type == TYPE_DECIMAL && to->scale >= from->scale &&
               to->precision + from->scale >= from->precision + to->scale;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return keeps_real(from, to);
    case TYPE_TEXT:
    case TYPE_BYTES:
        return to->type == from->type && keeps_string(from, to);
    case TYPE_DATE:
        return to->type == TYPE_DATE || to->type == TYPE_DATETIME;
    case TYPE_GEOMETRY:
        return column_is(to, from->source_type) || column_is(to, "geometry");
    default:
        return column_is(to, from->source_type) && to->precision >= from->precision &&
               to->scale >= from->scale && to->length >= from->length;
    }
}
