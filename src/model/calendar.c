/* Years that begin in March end with their leap day, so each period of the calendar is made of
 * equal parts, of which only the last may be a day longer. */
#include "model/calendar.h"

enum {
    CYCLE_DAYS = 146097, /* 400 years */
    MARCH_OF_YEAR_0_TO_1970 = 719468,
};

static const int64_t MONTH_STARTS[] = {0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 306, 337, 366};

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static int64_t at_most(int64_t number, int64_t limit)
{
    return number < limit ? number : limit;
}

int64_t calendar_days(struct day day)
{
    int64_t years = day.year - (day.month <= 2);
    int64_t cycles = divide_down(years, 400);
    years -= cycles * 400;
    return cycles * CYCLE_DAYS + years * 365 + years / 4 - years / 100 +
           MONTH_STARTS[(day.month + 9) % 12] + day.day - 1 - MARCH_OF_YEAR_0_TO_1970;
}

struct day calendar_day(int64_t days_since_1970)
{
    int64_t left = days_since_1970 % CYCLE_DAYS + MARCH_OF_YEAR_0_TO_1970;
    int64_t cycles = days_since_1970 / CYCLE_DAYS + left / CYCLE_DAYS;
    left %= CYCLE_DAYS;
    int64_t centuries = at_most(left / 36524, 3);
    left -= centuries * 36524;
    int64_t olympiads = left / 1461;
    left %= 1461;
    int64_t years = at_most(left / 365, 3);
    left -= years * 365;
    int64_t month = left / 31;
    month += left >= MONTH_STARTS[month + 1];
    return (struct day){
        .year = cycles * 400 + centuries * 100 + olympiads * 4 + years + (month >= 10),
        .month = (month + 2) % 12 + 1,
        .day = left - MONTH_STARTS[month] + 1,
    };
}

int64_t calendar_join(struct moment moment)
{
    return (int64_t)((uint64_t)moment.days * CALENDAR_DAY_US + (uint64_t)moment.time_us);
}

struct moment calendar_split(int64_t microseconds)
{
    int64_t since_2000 = (int64_t)((uint64_t)microseconds - CALENDAR_2000_US);
    return (struct moment){
        .days = divide_down(since_2000, CALENDAR_DAY_US) + CALENDAR_2000_DAYS,
        .time_us = (since_2000 % CALENDAR_DAY_US + CALENDAR_DAY_US) % CALENDAR_DAY_US,
    };
}

void calendar_add_clock(struct buffer *out, uint64_t time_us, uint32_t scale)
{
    uint64_t seconds = time_us / CALENDAR_SECOND_US;
    buffer_add_padded(out, seconds / 3600, 2);
    buffer_add_byte(out, ':');
    buffer_add_padded(out, seconds / 60 % 60, 2);
    buffer_add_byte(out, ':');
    buffer_add_padded(out, seconds % 60, 2);

    uint64_t fraction = time_us % CALENDAR_SECOND_US;
    size_t digits = CALENDAR_MAX_SCALE;
    for (; digits > scale && fraction % 10 == 0; digits--)
        fraction /= 10;
    if (digits) {
        buffer_add_byte(out, '.');
        buffer_add_padded(out, fraction, digits);
    }
}
