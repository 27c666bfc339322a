#include "model/value.h"

#include <string.h>

#include "model/calendar.h"

static bool is_leap(unsigned year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static bool exists(const struct civil_time *time)
{
    static const unsigned lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return time->year > 0 && time->month >= 1 && time->month <= 12 && time->day >= 1 &&
           time->day <= lengths[time->month - 1] + (time->month == 2 && is_leap(time->year));
}

struct value value_from_civil(enum type type, const struct civil_time *time)
{
    bool valid = exists(time);
    int64_t days = valid ? calendar_days((struct day){time->year, time->month, time->day})
                         : ((int64_t)time->year * 16 + time->month) * 32 + time->day;
    int64_t seconds = ((days * 24 + time->hour) * 60 + time->minute) * 60 + time->second;
    return (struct value){
        .kind = valid ? VALUE_INT : VALUE_BAD_DATE,
        .integer = type == TYPE_DATE ? days : seconds * 1000000 + time->microsecond,
    };
}

struct day value_day(enum type type, const struct value *value, uint64_t *time_us)
{
    struct moment moment =
        type == TYPE_DATE ? (struct moment){value->integer, 0} : calendar_split(value->integer);
    *time_us = (uint64_t)moment.time_us;
    if (value->kind != VALUE_BAD_DATE)
        return calendar_day(moment.days);
    uint64_t bits = (uint64_t)moment.days;
    return (struct day){(int64_t)(bits / 32 / 16), (int64_t)(bits / 32 % 16), (int64_t)(bits % 32)};
}

struct value value_fold(enum type type, struct value value)
{
    if (value.kind == VALUE_REAL && value.real == 0)
        value.real = 0;
    if (type != TYPE_DECIMAL || value.kind != VALUE_BYTES || !value.size ||
        !memchr(value.bytes, '.', value.size))
        return value;
    while (value.bytes[value.size - 1] == '0')
        value.size--;
    value.size -= value.bytes[value.size - 1] == '.';
    return value;
}

bool value_equal(const struct value *a, const struct value *b)
{
    if (a->kind != b->kind)
        return false;
    if (a->kind == VALUE_BYTES)
        return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
    return a->kind == VALUE_NULL || a->kind == VALUE_ABSENT || a->integer == b->integer;
}

bool value_any_absent(const struct value *row, size_t count)
{
    for (size_t i = 0; row && i < count; i++)
        if (row[i].kind == VALUE_ABSENT)
            return true;
    return false;
}
