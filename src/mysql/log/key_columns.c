#include "mysql/log/key_columns.h"

#include <strings.h>

size_t key_columns_find(const struct schema *schema, const char *name, size_t size)
{
    size_t i = 0;
    while (i < schema->column_count && (strlen(schema->columns[i].name) != size ||
                                        strncasecmp(schema->columns[i].name, name, size) != 0))
        i++;
    return i;
}

/* InnoDB compares the labels' numbers, and the warehouse their text. */
static bool labels_agree(const struct column *a, const struct column *b)
{
    for (size_t i = 0; i < a->label_count && i < b->label_count; i++) {
        struct span x = a->labels[i];
        struct span y = b->labels[i];
        if (x.bytes && y.bytes && !span_equal(x, y))
            return false;
    }
    return !a->label_count == !b->label_count;
}

/* InnoDB works on stored bytes, and lets a key join columns in which they mean different things.
 * A value that it copies from a CHAR brings its padding along. */
bool key_columns_agree(const struct column *parent, const struct column *child, bool copies)
{
    if (parent->type != child->type || parent->scale != child->scale ||
        !labels_agree(parent, child))
        return false;
    if (parent->type == TYPE_DECIMAL)
        return parent->precision == child->precision;
    if (parent->type != TYPE_TEXT && parent->type != TYPE_BYTES)
        return strcmp(parent->source_type, child->source_type) == 0;
    return !copies ||
           (strcmp(parent->source_type, child->source_type) == 0 &&
            (strcmp(child->source_type, "binary") != 0 || parent->length == child->length));
}

/* A quoted name in the expression that is no column's is doubt enough. */
bool key_columns_feed(const struct schema *schema, const bool *set, const char *expression)
{
    const char *open = expression ? strchr(expression, '`') : NULL;
    if (!open)
        return true;
    while (open) {
        const char *close = strchr(open + 1, '`');
        if (!close)
            return true;
        size_t column = key_columns_find(schema, open + 1, (size_t)(close - open - 1));
        if (column == schema->column_count || set[column])
            return true;
        open = strchr(close + 1, '`');
    }
    return false;
}
