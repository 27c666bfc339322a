#include "shape/where_literal.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistr.h>

#include "base/text.h"
#include "model/value_parse.h"
#include "shape/native_text.h"
#include "shape/where_order.h"

#define MICROSECONDS INT64_C(1000000)
#define ONLY_NULL_TESTS "only IS NULL and IS NOT NULL"

/* Each converter fills `out` and returns NULL, or returns what the column takes. */

struct literal {
    const struct column *column;
    struct term term;
    bool equality;
    struct arena *arena;
};

/* A number may be in quotes. */
static const char *number_of(const struct literal *literal)
{
    return literal->term.kind == TERM_BYTES ? NULL
                                            : condition_number(literal->arena, literal->term.text);
}

static const char *to_integer(const struct literal *literal, int64_t least, uint64_t most,
                              struct value *out)
{
    const char *text = number_of(literal);
    if (text && !strchr(text, '.')) {
        errno = 0;
        bool negative = *text == '-';
        *out = value_int(negative ? strtoll(text, NULL, 10) : (int64_t)strtoull(text, NULL, 10));
        if (!errno && (negative ? out->integer >= least : (uint64_t)out->integer <= most))
            return NULL;
    }
    return arena_printf(literal->arena, "a whole number from %" PRId64 " to %" PRIu64, least, most);
}

static unsigned width_of(const struct column *column)
{
    static const struct {
        const char *name;
        unsigned bits;
    } widths[] = {{"tinyint", 8}, {"smallint", 16}, {"year", 16}, {"mediumint", 24}, {"int", 32}};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (column_is(column, widths[i].name))
            return widths[i].bits;
    return 64;
}

/* For a column whose values all fit in an int64_t. */
static const char *to_signed(const struct literal *literal, struct value *out)
{
    unsigned bits = literal->equality ? width_of(literal->column) : 64;
    if (bits < 64 && literal->column->is_unsigned)
        return to_integer(literal, 0, (UINT64_C(1) << bits) - 1, out);
    uint64_t most = (UINT64_C(1) << (bits - 1)) - 1;
    return to_integer(literal, -(int64_t)most - 1, most, out);
}

static const char *to_decimal(const struct literal *literal, struct value *out)
{
    const struct column *column = literal->column;
    const char *text = number_of(literal);
    if (!text)
        return "a number";
    *out = value_bytes(text, strlen(text));
    const char *digits = text + strspn(text, "-0");
    size_t whole = strcspn(digits, ".");
    size_t fraction = digits[whole] ? strlen(digits + whole + 1) : 0;
    if (!literal->equality || !column->precision ||
        (whole + column->scale <= column->precision && fraction <= column->scale))
        return NULL;
    return arena_printf(literal->arena,
                        "a number of up to %" PRIu32 " digits before the point and %" PRIu32
                        " after",
                        column->precision - column->scale, column->scale);
}

/* Rounded as MySQL rounds what it stores, so that a FLOAT which was given 0.1 equals 0.1. */
static const char *to_real(const struct literal *literal, struct value *out)
{
    bool single = literal->column->type == TYPE_FLOAT;
    const char *text = number_of(literal);
    double real = text ? strtod(text, NULL) : HUGE_VAL;
    if (fabs(real) > (single ? (double)FLT_MAX : DBL_MAX))
        return "a number in its range";
    *out = value_real(single ? (double)(float)real : real);
    return NULL;
}

static bool may_be_label(const struct column *column, const struct value *value)
{
    struct ordering ordering = where_ordering(column, false);
    for (size_t i = 0; i < column->label_count; i++) {
        struct value label = value_bytes(column->labels[i].bytes, column->labels[i].size);
        if (!label.bytes || where_order(&ordering, &label, value) == 0)
            return true;
    }
    return value->size == 0; /* what an ENUM holds after a bad write */
}

static const char *to_text(const struct literal *literal, struct value *out)
{
    const struct column *column = literal->column;
    if (literal->term.kind != TERM_STRING)
        return "text in single quotes";
    *out = value_bytes(literal->term.text, strlen(literal->term.text));
    if (!literal->equality)
        return NULL;
    if (column->label_count && column_is(column, "enum"))
        return may_be_label(column, out) ? NULL : "one of its labels";
    if ((column->verbatim ? column->length > 0
                          : column_is(column, "char") || column_is(column, "varchar")) &&
        u8_mbsnlen(out->bytes, out->size) > column->length)
        return arena_printf(literal->arena, "text of up to %" PRIu64 " characters", column->length);
    return NULL;
}

static const char *to_bytes(const struct literal *literal, struct value *out)
{
    const char *text = literal->term.text;
    if (literal->term.kind == TERM_NUMBER)
        return "text in single quotes, or x'00ff'";
    *out = value_bytes(text, strlen(text));
    if (literal->term.kind == TERM_BYTES) {
        size_t size = strlen(text) / 2;
        uint8_t *bytes = arena_alloc(literal->arena, size + 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)strtoul((const char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
        *out = value_bytes(bytes, size);
    }
    if (literal->equality && column_is(literal->column, "binary") &&
        out->size != literal->column->length)
        return arena_printf(literal->arena, "exactly %" PRIu64 " bytes", literal->column->length);
    return NULL;
}

/* H:MM[:SS[.ffffff]] */
static bool take_clock(const char **at, unsigned max_hour, struct civil_time *time)
{
    if (!text_take_digits(at, 1, 3, &time->hour) || !text_take_one(at, ":") ||
        !text_take_digits(at, 2, 2, &time->minute))
        return false;
    if (text_take_one(at, ":")) {
        if (!text_take_digits(at, 2, 2, &time->second))
            return false;
        const char *point = *at;
        if (text_take_one(at, ".") && !text_take_digits(at, 1, 6, &time->microsecond))
            return false;
        for (ptrdiff_t size = *at - point; size < 7; size++)
            time->microsecond *= 10;
    }
    return time->hour <= max_hour && time->minute < 60 && time->second < 60;
}

/* [+-]H:MM... */
static bool take_span(const char **at, unsigned max_hour, int64_t *microseconds)
{
    struct civil_time time = {0};
    int sign = **at == '-' ? -1 : 1;
    text_take_one(at, "+-");
    if (!take_clock(at, max_hour, &time))
        return false;
    int64_t seconds = ((int64_t)time.hour * 60 + time.minute) * 60 + time.second;
    *microseconds = sign * (seconds * MICROSECONDS + time.microsecond);
    return true;
}

static bool parse_moment(enum type type, const char *at, struct value *out)
{
    struct civil_time time = {0};
    if (!text_take_digits(&at, 4, 4, &time.year) || !text_take_one(&at, "-") ||
        !text_take_digits(&at, 1, 2, &time.month) || !text_take_one(&at, "-") ||
        !text_take_digits(&at, 1, 2, &time.day))
        return false;
    bool has_clock = text_take_one(&at, " Tt");
    if (has_clock && !take_clock(&at, 23, &time))
        return false;
    int64_t offset = 0;
    if (type == TYPE_TIMESTAMP && has_clock && !text_take_one(&at, "Zz") &&
        (*at == '+' || *at == '-') && !take_span(&at, 14, &offset))
        return false;
    *out = value_from_civil(type, &time);
    out->integer -= offset;
    bool midnight = !time.hour && !time.minute && !time.second && !time.microsecond;
    return !*at && out->kind == VALUE_INT && (type != TYPE_DATE || midnight);
}

static const char *to_moment(const struct literal *literal, struct value *out)
{
    enum type type = literal->column->type;
    if (literal->term.kind == TERM_STRING && parse_moment(type, literal->term.text, out))
        return NULL;
    if (text_starts_with(literal->term.text, "0000-"))
        return "a day that exists; IS NULL finds the others";
    if (type == TYPE_TIMESTAMP)
        return "a time such as '2024-12-31 23:59:59', in UTC unless an offset such as +01:00 ends "
               "it";
    return type == TYPE_DATE ? "a date such as '2024-12-31'"
                             : "a date or time such as '2024-12-31 23:59:59', with no zone";
}

static const char *to_time(const struct literal *literal, struct value *out)
{
    const char *at = literal->term.text;
    *out = value_int(0);
    return take_span(&at, 838, &out->integer) && !*at ? NULL : "a time such as '23:59:59'";
}

static const char *to_native(const struct literal *literal, struct value *out)
{
    enum native_text kind = native_text_of(literal->column);
    if (kind == NATIVE_TEXT_OPAQUE)
        return ONLY_NULL_TESTS;
    const char *text = literal->term.text;
    if (kind == NATIVE_TEXT_UUID || kind == NATIVE_TEXT_CLOCK)
        text = native_text_spell(literal->column, text, literal->arena);
    if (text && literal->term.kind == TERM_STRING) {
        *out = value_bytes(text, strlen(text));
        return NULL;
    }
    if (kind == NATIVE_TEXT_CLOCK)
        return "a time such as '23:59:59'";
    return kind == NATIVE_TEXT_UUID ? "a UUID in single quotes" : "text in single quotes";
}

/* What only PostgreSQL has, as it prints it: 'NaN', '-Infinity', 'infinity', '0044-03-15 BC', 't'.
 */
static bool to_special(const struct literal *literal, struct value *out)
{
    enum type type = literal->column->type;
    const char *text = literal->term.text;
    bool is_number = type == TYPE_DECIMAL || type == TYPE_FLOAT || type == TYPE_DOUBLE;
    return literal->column->verbatim && literal->term.kind == TERM_STRING &&
           (is_number ? strpbrk(text, "NI") != NULL
                      : type == TYPE_BOOLEAN || type_has_date(type)) &&
           value_parse(type, text_span(text), literal->arena, out);
}

static const char *convert(const struct literal *literal, struct value *out)
{
    uint32_t bits = literal->column->precision;
    if (to_special(literal, out))
        return NULL;
    switch (literal->column->type) {
    case TYPE_BOOLEAN:
        return to_integer(literal, 0, 1, out);
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
        return to_signed(literal, out);
    case TYPE_UINT64:
        return to_integer(literal, 0, UINT64_MAX, out);
    case TYPE_BIT:
        return to_integer(literal, 0, bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX, out);
    case TYPE_DECIMAL:
        return to_decimal(literal, out);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return to_real(literal, out);
    case TYPE_TEXT:
        return to_text(literal, out);
    case TYPE_BYTES:
        return to_bytes(literal, out);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return to_moment(literal, out);
    case TYPE_TIME:
        return to_time(literal, out);
    case TYPE_NATIVE:
        return to_native(literal, out);
    default:
        return ONLY_NULL_TESTS;
    }
}

bool where_literal(const struct column *column, struct term term, bool equality,
                   struct arena *arena, struct value *out, struct error *err)
{
    const char *wanted = convert(&(struct literal){column, term, equality, arena}, out);
    if (!wanted)
        return true;
    const char *quote = term.kind == TERM_NUMBER ? "" : "'";
    error_set(err, ERROR_TABLE,
              "where compares column \"%s\" with %s%s%.80s%s, which does not fit it", column->name,
              term.kind == TERM_BYTES ? "x" : "", quote, term.text, quote);
    return error_hint(err, "That column takes %s.", wanted);
}
