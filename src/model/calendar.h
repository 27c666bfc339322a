/* The proleptic Gregorian calendar. timegm and gmtime_r take a process-wide lock. Pure. */
#pragma once

#include "base/buffer.h"

#define CALENDAR_SECOND_US INT64_C(1000000)
#define CALENDAR_MAX_SCALE 6 /* digits after a second's point */
#define CALENDAR_DAY_US INT64_C(86400000000)

/* From 1970 to 2000, from which PostgreSQL counts. */
#define CALENDAR_2000_DAYS 10957
#define CALENDAR_2000_US (CALENDAR_2000_DAYS * CALENDAR_DAY_US)

struct day {
    int64_t year; /* 0 is 1 BC */
    int64_t month;
    int64_t day;
};

struct moment {
    int64_t days; /* since 1970 */
    int64_t time_us;
};

/* The month is from 1 to 12. */
int64_t calendar_days(struct day day);
struct day calendar_day(int64_t days_since_1970);

/* Between a finite TYPE_DATETIME or TYPE_TIMESTAMP value and its parts. PostgreSQL counts from
 * 2000, so its last 30 years overflow a count from 1970; these two let them wrap round. */
int64_t calendar_join(struct moment moment);
struct moment calendar_split(int64_t microseconds);

/* "HH:MM:SS", and `scale` digits after the point, or more if it needs them. */
void calendar_add_clock(struct buffer *out, uint64_t time_us, uint32_t scale);
