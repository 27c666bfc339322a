#include "model/value_parse.h"

#include <math.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "model/calendar.h"

enum {
    MAX_REAL_CHARACTERS = 40,
};

static bool take_mark(struct cursor *in, char mark)
{
    return in->left && *in->next == (uint8_t)mark && cursor_skip(in, 1);
}

/* Up to `most` digits, which is at most 19. Returns how many there were. */
static size_t take_digits(struct cursor *in, size_t most, uint64_t *out)
{
    size_t count = 0;
    uint64_t number = 0;
    for (; count < most && count < in->left && (unsigned)in->next[count] - '0' <= 9; count++)
        number = number * 10 + (in->next[count] - '0');
    *out = number;
    return cursor_skip(in, count) ? count : 0;
}

static bool read_integer(struct cursor in, uint64_t max, struct value *out)
{
    bool negative = take_mark(&in, '-');
    uint64_t number = 0;
    if (!take_digits(&in, 19, &number) || in.left || number > max + negative)
        return false;
    *out = value_int((int64_t)(negative ? 0 - number : number));
    return true;
}

static bool read_real(enum type type, struct span text, struct value *out)
{
    char copy[MAX_REAL_CHARACTERS + 1];
    if (!text.size || text.size > MAX_REAL_CHARACTERS)
        return false;
    memcpy(copy, text.bytes, text.size);
    copy[text.size] = 0;
    char *end = NULL;
    double real = type == TYPE_FLOAT ? (double)strtof(copy, &end) : strtod(copy, &end);
    *out = value_real(isnan(real) ? (double)NAN : real);
    return end == copy + text.size;
}

static bool skip_digits(struct cursor *in)
{
    size_t count = 0;
    while (count < in->left && (unsigned)in->next[count] - '0' <= 9)
        count++;
    return count && cursor_skip(in, count);
}

static bool is_decimal(struct cursor in)
{
    if (cursor_match(&in, "NaN"))
        return !in.left;
    take_mark(&in, '-');
    if (skip_digits(&in))
        return (!take_mark(&in, '.') || skip_digits(&in)) && !in.left;
    return cursor_match(&in, "Infinity") && !in.left;
}

/* Above 15 for what is no digit. */
static unsigned hex_digit(uint8_t character)
{
    unsigned digit = (unsigned)character - '0';
    unsigned letter = (unsigned)character - 'a';
    return digit <= 9 ? digit : letter <= 5 ? letter + 10 : 16;
}

static bool read_bytes(struct cursor in, struct arena *arena, struct value *out)
{
    if (!cursor_match(&in, "\\x") || in.left % 2)
        return false;
    size_t size = in.left / 2;
    uint8_t *bytes = arena_alloc(arena, size + 1);
    unsigned seen = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned high = hex_digit(in.next[2 * i]);
        unsigned low = hex_digit(in.next[2 * i + 1]);
        bytes[i] = (uint8_t)(high << 4 | low);
        seen |= high | low;
    }
    *out = value_bytes(bytes, size);
    return seen <= 15;
}

static bool take_part(struct cursor *in, char before, uint64_t max, uint64_t *out)
{
    return take_mark(in, before) && take_digits(in, 2, out) == 2 && *out <= max;
}

static bool take_clock(struct cursor *in, int64_t *time_us)
{
    uint64_t hour = 0;
    uint64_t minute = 0;
    uint64_t second = 0;
    uint64_t fraction = 0;
    if (!take_part(in, ' ', 23, &hour) || !take_part(in, ':', 59, &minute) ||
        !take_part(in, ':', 59, &second))
        return false;
    if (take_mark(in, '.'))
        for (size_t count = take_digits(in, CALENDAR_MAX_SCALE, &fraction);
             count < CALENDAR_MAX_SCALE; count++)
            fraction *= 10;
    *time_us = (int64_t)(((hour * 60 + minute) * 60 + second) * 1000000 + fraction);
    return true;
}

/* "2024-02-29 13:00:00.25+00 BC", less what the type lacks. */
static bool read_finite_time(enum type type, struct cursor in, struct value *out)
{
    uint64_t year = 0;
    uint64_t month = 0;
    uint64_t day = 0;
    struct moment moment = {0};
    if (take_digits(&in, 7, &year) < 4 || !take_part(&in, '-', 12, &month) ||
        !take_part(&in, '-', 31, &day) || !year || !month || !day ||
        (type != TYPE_DATE && !take_clock(&in, &moment.time_us)) ||
        (type == TYPE_TIMESTAMP && !cursor_match(&in, "+00")))
        return false;
    bool bc = cursor_match(&in, " BC");
    moment.days = calendar_days(
        (struct day){bc ? 1 - (int64_t)year : (int64_t)year, (int64_t)month, (int64_t)day});
    *out = value_int(type == TYPE_DATE ? moment.days : calendar_join(moment));
    return !in.left &&
           year <= (bc                  ? 4714
                    : type == TYPE_DATE ? 5874897
                                        : 294276) &&
           (day <= 28 || calendar_day(moment.days).day == (int64_t)day);
}

static bool read_infinity(struct cursor in, struct value *out)
{
    *out = value_int(take_mark(&in, '-') ? VALUE_MINUS_INFINITY : VALUE_INFINITY);
    return cursor_match(&in, "infinity") && !in.left;
}

bool value_parse(enum type type, struct span text, struct arena *arena, struct value *out)
{
    struct cursor in = {text.bytes, text.size};
    *out = value_bytes(text.bytes, text.size);
    switch (type) {
    case TYPE_TEXT:
    case TYPE_JSON:
    case TYPE_NATIVE:
        return true;
    case TYPE_INT16:
        return read_integer(in, INT16_MAX, out);
    case TYPE_INT32:
        return read_integer(in, INT32_MAX, out);
    case TYPE_INT64:
        return read_integer(in, INT64_MAX, out);
    case TYPE_BOOLEAN:
        *out = value_int(take_mark(&in, 't'));
        return text.size == 1 && (out->integer || take_mark(&in, 'f'));
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return read_real(type, text, out);
    case TYPE_DECIMAL:
        return is_decimal(in);
    case TYPE_BYTES:
        return read_bytes(in, arena, out);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return read_finite_time(type, in, out) || read_infinity(in, out);
    default:
        return false;
    }
}
