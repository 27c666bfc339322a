#include "mysql/key_range.h"

#include <inttypes.h>
#include <stdlib.h>

#include "mysql/client.h"

/* MySQL uses an index on an ENUM or a SET only for equality, so their values are listed. */
enum {
    MAX_LISTED_BITS = 10,
};

enum form {
    FORM_NONE,
    FORM_NUMBER,
    FORM_REAL,
    FORM_LISTED,
    FORM_TIME,
    FORM_HEX,
};

struct part {
    const struct column *column;
    bool descending;
    const char *text;
    size_t size;
};

static uint64_t highest_listed(const struct column *column)
{
    if (strcmp(column->source_type, "enum") == 0)
        return column->label_count;
    return column->label_count < 64 ? (UINT64_C(1) << column->label_count) - 1 : UINT64_MAX;
}

static enum form form_of(const struct column *column)
{
    switch (column->type) {
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_UINT64:
    case TYPE_DECIMAL:
    case TYPE_BIT:
        return FORM_NUMBER;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return FORM_REAL;
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return FORM_TIME;
    case TYPE_TEXT:
    case TYPE_BYTES:
        if (!column->label_count)
            return FORM_HEX;
        return highest_listed(column) >> MAX_LISTED_BITS ? FORM_NONE : FORM_LISTED;
    default:
        return FORM_NONE;
    }
}

bool key_range_can_compare(const struct column *column)
{
    return form_of(column) != FORM_NONE;
}

/* Bounds come back from the warehouse, and go into SQL as they are. */
static bool is_well_formed(const struct part *part)
{
    const char *text = part->text;
    char *end = NULL;
    switch (form_of(part->column)) {
    case FORM_HEX:
        return strspn(text, "0123456789ABCDEFabcdef") == part->size && part->size % 2 == 0;
    case FORM_TIME:
        return part->size && strspn(text, "0123456789-:. ") == part->size;
    case FORM_LISTED:
        return part->size && strspn(text, "0123456789") == part->size;
    case FORM_NUMBER:
    case FORM_REAL:
        (void)strtod(text, &end);
        return part->size && strspn(text, "0123456789-+.e") == part->size &&
               end == text + part->size;
    default:
        return false;
    }
}

/* Returns how many parts, or 0. */
static size_t parse_bound(const struct schema *schema, const char *bound,
                          struct part parts[KEY_ORDER_MAX_PARTS])
{
    for (size_t i = 0; i < schema->key_count && i < KEY_ORDER_MAX_PARTS; i++) {
        if (*bound != 'a' && *bound != 'd')
            return 0;
        parts[i] = (struct part){&schema->columns[schema->key[i]], *bound == 'd', bound + 1,
                                 strcspn(bound + 1, ",")};
        if (!is_well_formed(&parts[i]))
            return 0;
        bound += 1 + parts[i].size;
        if (!*bound++)
            return i + 1;
    }
    return 0;
}

static void add_literal(struct buffer *sql, const struct part *part)
{
    enum form form = form_of(part->column);
    if (form == FORM_HEX && part->column->charset)
        buffer_printf(sql, "_%s ", part->column->charset);
    buffer_add_text(sql, form == FORM_HEX ? "x'" : form == FORM_TIME ? "'" : "");
    buffer_add(sql, part->text, part->size);
    if (form == FORM_HEX || form == FORM_TIME)
        buffer_add_byte(sql, '\'');
    if (form == FORM_REAL && !memchr(part->text, 'e', part->size))
        buffer_add_text(sql, "e0"); /* else it is a DECIMAL */
}

static void add_equal(struct buffer *sql, const struct part *part)
{
    buffer_add_quoted(sql, part->column->name, '`');
    buffer_add_text(sql, " = ");
    add_literal(sql, part);
}

static void add_listed(struct buffer *sql, const struct part *part, bool greater, bool or_equal)
{
    uint64_t bound = strtoull(part->text, NULL, 10);
    bool any = false;
    for (uint64_t value = 0; value <= highest_listed(part->column); value++) {
        if (value == bound ? !or_equal : (value > bound) != greater)
            continue;
        if (!any)
            buffer_add_quoted(sql, part->column->name, '`');
        buffer_printf(sql, "%s%" PRIu64, any ? "," : " IN (", value);
        any = true;
    }
    buffer_add_text(sql, any ? ")" : "FALSE");
}

static void add_unequal(struct buffer *sql, const struct part *part, bool after, bool or_equal)
{
    bool greater = after != part->descending;
    if (form_of(part->column) == FORM_LISTED) {
        add_listed(sql, part, greater, or_equal);
        return;
    }
    buffer_add_quoted(sql, part->column->name, '`');
    buffer_printf(sql, " %c%s ", greater ? '>' : '<', or_equal ? "=" : "");
    add_literal(sql, part);
}

/* Keys after the bound, or else up to it. "(a, b) > (1, 2)" would scan the whole index, so it is
 * spelled "(a > 1 OR a = 1 AND b > 2)". */
static bool add_bound(struct buffer *sql, const struct schema *schema, const char *bound,
                      bool after, struct error *err)
{
    struct part parts[KEY_ORDER_MAX_PARTS];
    size_t count = parse_bound(schema, bound, parts);
    if (!count)
        return error_set(err, ERROR_STALE, "a range of the copy does not fit the table's key");
    for (size_t last = 0; last < count; last++) {
        buffer_add_text(sql, last ? " OR " : "(");
        for (size_t i = 0; i < last; i++) {
            add_equal(sql, &parts[i]);
            buffer_add_text(sql, " AND ");
        }
        add_unequal(sql, &parts[last], after, !after && last == count - 1);
    }
    buffer_add_byte(sql, ')');
    return true;
}

static bool add_from(struct buffer *sql, const struct schema *schema, struct key_range range,
                     bool by_index, struct error *err)
{
    buffer_add_text(sql, " FROM ");
    sql_add_table(sql, schema->name);
    if (by_index && schema->key_name) {
        buffer_add_text(sql, " FORCE INDEX (");
        buffer_add_quoted(sql, schema->key_name, '`');
        buffer_add_byte(sql, ')');
    }
    if (range.lower) {
        buffer_add_text(sql, " WHERE ");
        if (!add_bound(sql, schema, range.lower, true, err))
            return false;
    }
    if (!range.upper)
        return true;
    buffer_add_text(sql, range.lower ? " AND " : " WHERE ");
    return add_bound(sql, schema, range.upper, false, err);
}

bool key_range_add_from(struct buffer *sql, const struct schema *schema, struct key_range range,
                        struct error *err)
{
    return add_from(sql, schema, range, range.lower || range.upper, err);
}

static void add_part_as_text(struct buffer *sql, const struct column *column)
{
    enum form form = form_of(column);
    bool ordinal = form == FORM_LISTED || column->type == TYPE_BIT;
    buffer_add_text(sql, form == FORM_HEX ? "HEX(" : ordinal ? "CAST(" : "(");
    buffer_add_quoted(sql, column->name, '`');
    /* A FLOAT prints with too few digits unless it is widened. */
    buffer_add_text(sql, form == FORM_REAL ? " + 0e0)" : ordinal ? " AS UNSIGNED)" : ")");
}

/* The shortest column outside the key, or NULL. */
static const struct column *spare_column(const struct schema *schema)
{
    const struct column *best = NULL;
    uint64_t best_length = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        bool unbounded = column->type == TYPE_JSON || column->type == TYPE_GEOMETRY;
        uint64_t length = unbounded ? UINT64_MAX : column->length;
        if (!schema_in_key(schema, i) && (!best || length < best_length)) {
            best = column;
            best_length = length;
        }
    }
    return best;
}

/* If a query needs nothing but the key, MySQL may think it cheaper to walk the index from its
 * start: 5.7 for wide rows, and later versions for a list of values. */
static void add_spare_column(struct buffer *sql, const struct schema *schema)
{
    const struct column *spare = spare_column(schema);
    if (!spare)
        return;
    buffer_add_text(sql, ", ");
    buffer_add_quoted(sql, spare->name, '`');
    buffer_add_text(sql, " IS NULL");
}

bool key_range_add_split(struct buffer *sql, const struct schema *schema,
                         const struct key_order *order, const char *lower, uint64_t rows,
                         struct error *err)
{
    for (size_t i = 0; i < order->part_count; i++) {
        buffer_add_text(sql, i ? ", " : "SELECT ");
        add_part_as_text(sql, &schema->columns[schema->key[i]]);
    }
    add_spare_column(sql, schema);
    if (!add_from(sql, schema, (struct key_range){.lower = lower}, true, err))
        return false;
    for (size_t i = 0; i < order->part_count; i++) {
        buffer_add_text(sql, i ? ", " : " ORDER BY ");
        buffer_add_quoted(sql, schema->columns[schema->key[i]].name, '`');
        buffer_add_text(sql, order->descending[i] ? " DESC" : "");
    }
    buffer_printf(sql, " LIMIT 1 OFFSET %" PRIu64, rows - 1);
    return true;
}

char *key_range_bound(const struct key_order *order, const struct span *parts)
{
    struct buffer bound = {0};
    for (size_t i = 0; i < order->part_count; i++) {
        buffer_printf(&bound, "%s%c", i ? "," : "", order->descending[i] ? 'd' : 'a');
        buffer_add(&bound, parts[i].bytes, parts[i].size);
    }
    return buffer_take_text(&bound);
}
