#include "mysql/binlog/plan.h"

#include <strings.h>

#include "mysql/binlog/temporal.h"
#include "mysql/binlog/temporal_old.h"

enum {
    /* Some earlier versions give YEAR no sign bit. */
    YEAR_HAS_SIGN_SINCE = 80033,
    /* Until then, an update's before image has the new bytes of a generated JSON column, cut or
     * padded to the old size (MySQL bug 88791). */
    GENERATED_JSON_IS_RIGHT_SINCE = 50722,
};

static const struct source_type {
    const char *name;
    uint8_t logged;
    uint8_t size_bytes; /* tells the BLOBs apart */
} source_types[] = {
    /* clang-format off */
    {"tinyint", LOGGED_TINYINT, 0},     {"smallint", LOGGED_SMALLINT, 0},
    {"mediumint", LOGGED_MEDIUMINT, 0}, {"int", LOGGED_INT, 0},
    {"bigint", LOGGED_BIGINT, 0},       {"decimal", LOGGED_DECIMAL, 0},
    {"float", LOGGED_FLOAT, 0},         {"double", LOGGED_DOUBLE, 0},
    {"bit", LOGGED_BIT, 0},             {"year", LOGGED_YEAR, 0},
    {"date", LOGGED_DATE, 0},           {"time", LOGGED_TIME, 0},
    {"datetime", LOGGED_DATETIME, 0},   {"timestamp", LOGGED_TIMESTAMP, 0},
    {"char", LOGGED_CHAR, 0},           {"binary", LOGGED_CHAR, 0},
    {"varchar", LOGGED_VARCHAR, 0},     {"varbinary", LOGGED_VARCHAR, 0},
    {"tinytext", LOGGED_BLOB, 1},       {"tinyblob", LOGGED_BLOB, 1},
    {"text", LOGGED_BLOB, 2},           {"blob", LOGGED_BLOB, 2},
    {"mediumtext", LOGGED_BLOB, 3},     {"mediumblob", LOGGED_BLOB, 3},
    {"longtext", LOGGED_BLOB, 4},       {"longblob", LOGGED_BLOB, 4},
    {"enum", LOGGED_ENUM, 0},           {"set", LOGGED_SET, 0},
    {"json", LOGGED_JSON, 0},           {"vector", LOGGED_VECTOR, 0},
    {"time", LOGGED_OLD_TIME, 0},       {"datetime", LOGGED_OLD_DATETIME, 0},
    {"timestamp", LOGGED_OLD_TIMESTAMP, 0},
    /* clang-format on */
};

struct planner {
    unsigned server_version;
    struct charsets *charsets;
    struct arena *arena;
    struct error *err;
};

static bool differs(const struct column *column, const char *what, struct error *err)
{
    return error_set(err, ERROR_STALE, "the binlog shows column \"%s\" with a different %s",
                     column->name, what);
}

static bool same_type(const struct logged_column *logged, const struct column *column)
{
    if (column->type == TYPE_GEOMETRY)
        return logged->type == LOGGED_GEOMETRY;
    const struct fixed_text *fixed = fixed_text_find(column->source_type);
    if (fixed)
        return logged->type == LOGGED_CHAR && logged->size == fixed->stored_bytes;
    for (size_t i = 0; i < COUNT_OF(source_types); i++) {
        const struct source_type *type = &source_types[i];
        if (type->logged == logged->type && strcmp(type->name, column->source_type) == 0)
            return type->size_bytes == 0 || type->size_bytes == logged->size_bytes;
    }
    return false;
}

static bool same_size(const struct logged_column *logged, const struct column *column,
                      const struct charset *charset)
{
    switch (logged->type) {
    case LOGGED_DECIMAL:
        return logged->precision == column->precision && logged->scale == column->scale;
    case LOGGED_BIT:
        return logged->precision == column->precision;
    case LOGGED_TIME:
    case LOGGED_DATETIME:
    case LOGGED_TIMESTAMP:
        return logged->scale == column->scale;
    case LOGGED_OLD_TIME:
    case LOGGED_OLD_DATETIME:
    case LOGGED_OLD_TIMESTAMP:
        return column->scale <= TEMPORAL_MAX_DIGITS;
    case LOGGED_CHAR:
    case LOGGED_VARCHAR:
        return logged->size == column->length * charset_max_bytes(charset);
    default:
        return true;
    }
}

static bool same_name(struct span logged, const char *name)
{
    return !logged.bytes || (logged.size == strlen(name) &&
                             strncasecmp((const char *)logged.bytes, name, logged.size) == 0);
}

/* A collation newer than this program says nothing. */
static bool same_charset(const struct logged_column *logged, const struct charset *charset)
{
    const char *name = charset_of_collation(logged->collation);
    return !name || strcmp(name, charset_name(charset)) == 0;
}

/* Checks the labels that the definition knows, and takes the others from the log. */
static bool plan_labels(const struct planner *planner, const struct logged_column *logged,
                        const struct column *column, struct charset *charset,
                        struct column_plan *plan)
{
    plan->labels = column->labels;
    plan->label_count = column->label_count;
    if (!logged->labels)
        return true;
    if (logged->label_count != column->label_count)
        return differs(column, "number of labels", planner->err);

    struct span *labels = arena_new(planner->arena, column->label_count, sizeof *labels);
    for (size_t i = 0; i < column->label_count; i++) {
        struct span known = column->labels[i];
        struct span text;
        if (!charset_to_utf8(charset, logged->labels[i], planner->arena, &text, planner->err))
            return false;
        if (!known.bytes)
            known = (struct span){arena_copy(planner->arena, text.bytes, text.size), text.size};
        else if (!span_equal(known, text))
            return differs(column, "label", planner->err);
        labels[i] = known;
    }
    plan->labels = labels;
    return true;
}

static bool plan_column(const struct planner *planner, const struct logged_column *logged,
                        const struct column *column, struct column_plan *plan)
{
    struct error *err = planner->err;
    struct charset *charset =
        charsets_find(planner->charsets, column->charset ? column->charset : "binary");
    if (!charset)
        return error_set(err, ERROR_STALE, "column \"%s\" has the unknown charset %s", column->name,
                         column->charset);
    if (!same_name(logged->name, column->name))
        return differs(column, "name", err);
    if (!same_type(logged, column))
        return differs(column, "type", err);
    if (!same_charset(logged, charset))
        return differs(column, "charset", err);
    plan->fixed_text = fixed_text_find(column->source_type);
    if (!plan->fixed_text && !same_size(logged, column, charset))
        return differs(column, "size", err);
    if (temporal_is_old(logged->type))
        plan->scale = (uint8_t)column->scale;
    plan->is_unsigned = column->is_unsigned;
    plan->compressed = logged->compressed;
    plan->wrong_before_update = column->generated && logged->type == LOGGED_JSON &&
                                planner->server_version < GENERATED_JSON_IS_RIGHT_SINCE;
    plan->charset = column->charset ? charset : NULL;
    return plan_labels(planner, logged, column, charset, plan);
}

static bool is_integer(uint8_t type)
{
    return type == LOGGED_TINYINT || type == LOGGED_SMALLINT || type == LOGGED_MEDIUMINT ||
           type == LOGGED_INT || type == LOGGED_BIGINT;
}

/* The first integer column whose logged sign is not the definition's, or NULL. The signs of other
 * numbers change none of their values. */
static const struct column *find_other_sign(const struct layout *layout,
                                            const struct schema *schema, bool year_has_sign)
{
    size_t bit = 0;
    for (size_t i = 0; i < schema->column_count && bit / 8 < layout->signs.size; i++) {
        uint8_t type = layout->columns[i].type;
        bool is_unsigned = layout->signs.bytes[bit / 8] >> (7 - bit % 8) & 1;
        if (is_integer(type) && is_unsigned != schema->columns[i].is_unsigned)
            return &schema->columns[i];
        bit += is_integer(type) || type == LOGGED_DECIMAL || type == LOGGED_FLOAT ||
               type == LOGGED_DOUBLE || (type == LOGGED_YEAR && year_has_sign);
    }
    return NULL;
}

static bool check_signs(const struct binlog_format *format, const struct layout *layout,
                        const struct schema *schema, struct error *err)
{
    const struct column *other = find_other_sign(layout, schema, true);
    if (other && format->server_version < YEAR_HAS_SIGN_SINCE)
        other = find_other_sign(layout, schema, false);
    return !other || differs(other, "sign", err);
}

/* An UPDATE of the inner table of an outer join can log all its columns as nullable. */
static bool check_nullable(const struct layout *layout, const struct schema *schema,
                           struct error *err)
{
    const struct column *other = NULL;
    bool all_nullable = true;
    for (size_t i = 0; i < schema->column_count; i++) {
        all_nullable &= layout->columns[i].nullable;
        if (!other && layout->columns[i].nullable != schema->columns[i].nullable)
            other = &schema->columns[i];
    }
    return !other || all_nullable || differs(other, "nullability", err);
}

struct column_plan *plan_columns(const struct binlog_format *format, const struct layout *layout,
                                 const struct schema *schema, struct charsets *charsets,
                                 struct arena *arena, struct error *err)
{
    if (layout->column_count < schema->column_count ||
        layout->column_count - schema->column_count > schema->hidden_columns) {
        error_set(err, ERROR_STALE, "the binlog shows %zu columns where the table had %zu",
                  layout->column_count, schema->column_count);
        return NULL;
    }
    const struct planner planner = {format->server_version, charsets, arena, err};
    struct column_plan *plans = arena_new(arena, layout->column_count, sizeof *plans);
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct logged_column *logged = &layout->columns[i];
        plans[i] = (struct column_plan){
            .type = logged->type,
            .size_bytes = logged->size_bytes,
            .precision = logged->precision,
            .scale = logged->scale,
            .size = logged->size,
        };
        if (i < schema->column_count &&
            !plan_column(&planner, logged, &schema->columns[i], &plans[i]))
            return NULL;
        if (temporal_is_old(logged->type))
            plans[i].size = (uint16_t)temporal_old_size(logged->type, plans[i].scale);
    }
    if (!check_signs(format, layout, schema, err) || !check_nullable(layout, schema, err))
        return NULL;
    return plans;
}
