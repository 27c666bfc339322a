/* A constant, as a date or time column stores it. Of the server's many forms, the usual ones. */
#include <ctype.h>

#include "base/text.h"
#include "mysql/ddl/fill.h"

enum {
    FRACTION_DIGITS = 6,
    TIME_MAX_HOURS = 838,
    US_PER_SECOND = 1000000,
};

static bool take(const char **at, char mark)
{
    bool found = **at == mark;
    *at += found;
    return found;
}

/* Servers and modes differ on whether more digits than the column has are rounded or cut. */
static bool take_fraction(const char **at, unsigned scale, unsigned *microsecond)
{
    if (!take(at, '.'))
        return true;
    for (unsigned i = 0; i < FRACTION_DIGITS; i++) {
        bool has_digit = i < scale && isdigit((unsigned char)**at);
        *microsecond = *microsecond * 10 + (has_digit ? (unsigned)(*(*at)++ - '0') : 0);
    }
    *at += strspn(*at, "0");
    return true;
}

/* "12:30", "12:30:00" or "12:30:00.5". */
static bool take_clock(const char **at, unsigned scale, struct civil_time *time)
{
    return text_take_digits(at, 1, 3, &time->hour) && take(at, ':') &&
           text_take_digits(at, 1, 2, &time->minute) &&
           (!take(at, ':') || (text_take_digits(at, 1, 2, &time->second) &&
                               take_fraction(at, scale, &time->microsecond)));
}

/* "123000". */
static bool take_bare_clock(const char **at, unsigned scale, struct civil_time *time)
{
    return text_take_digits(at, 2, 2, &time->hour) && text_take_digits(at, 2, 2, &time->minute) &&
           text_take_digits(at, 2, 2, &time->second) &&
           take_fraction(at, scale, &time->microsecond);
}

static bool take_moment(const char **at, unsigned scale, struct civil_time *time)
{
    if (!text_take_digits(at, 4, 4, &time->year))
        return false;
    char mark = **at;
    if (!take(at, '-') && !take(at, '/'))
        return time->year >= 1000 && text_take_digits(at, 2, 2, &time->month) &&
               text_take_digits(at, 2, 2, &time->day) &&
               (!**at || take_bare_clock(at, scale, time));
    return text_take_digits(at, 1, 2, &time->month) && take(at, mark) &&
           text_take_digits(at, 1, 2, &time->day) &&
           (!**at || ((take(at, ' ') || take(at, 'T')) && take_clock(at, scale, time)));
}

static int64_t microseconds_of(const struct civil_time *time)
{
    int64_t seconds = ((int64_t)time->hour * 60 + time->minute) * 60 + time->second;
    return seconds * US_PER_SECOND + time->microsecond;
}

static bool fill_duration(const struct column *column, const char *at, struct value *out)
{
    struct civil_time time = {0};
    bool negative = take(&at, '-');
    bool ok = strchr(at, ':') ? take_clock(&at, column->scale, &time)
                              : take_bare_clock(&at, column->scale, &time);
    *out = value_int(negative ? -microseconds_of(&time) : microseconds_of(&time));
    return ok && !*at && time.minute < 60 && time.second < 60 &&
           time.hour + (time.microsecond > 0) <= TIME_MAX_HOURS;
}

/* From the session's zone to UTC, if that is UTC or an offset such as "+05:30". */
static bool leave_zone(const struct dialect *dialect, struct value *value)
{
    const char *zone = dialect_zone(dialect);
    struct civil_time offset = {0};
    bool west = take(&zone, '-');
    if ((!west && !take(&zone, '+')) || !take_clock(&zone, 0, &offset) || *zone)
        return false;
    value->integer += west ? microseconds_of(&offset) : -microseconds_of(&offset);
    return value->kind == VALUE_INT && value->integer >= US_PER_SECOND &&
           value->integer / US_PER_SECOND <= INT32_MAX;
}

bool fill_time(struct parser *p, const struct column *column, const struct literal *literal,
               struct value *out)
{
    struct literal plain = *literal;
    struct span text;
    plain.temporal = false;
    if (literal->kind == LITERAL_BITS || !literal_text(p->dialect, &plain, "ascii", &text) ||
        memchr(text.bytes, 0, text.size))
        return false;
    const char *at = (const char *)text.bytes;
    bool zero = strcmp(at, "0") == 0;
    if (column->type == TYPE_TIME)
        return fill_duration(column, zero ? "0:0" : at, out);

    struct civil_time time = {0};
    if ((!zero && (!take_moment(&at, column->scale, &time) || *at)) || time.month > 12 ||
        time.day > 31 || time.hour > 23 || time.minute > 59 || time.second > 59)
        return false;
    if (column->type == TYPE_DATE)
        time = (struct civil_time){.year = time.year, .month = time.month, .day = time.day};
    *out = value_from_civil(column->type, &time);
    if (out->kind == VALUE_BAD_DATE) /* A mode decides what becomes of any but the all-zero date. */
        return out->integer == 0;
    return column->type != TYPE_TIMESTAMP || leave_zone(p->dialect, out);
}
