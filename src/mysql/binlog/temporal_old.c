/*              no fraction: little-endian     with one: big-endian, in units of its last digit
 *
 *   TIME       the signed number hhmmss       the time since -839:00:00
 *   DATETIME   the number YYYYMMDDhhmmss      the time since year 0, at 13 months of 32 days
 *   TIMESTAMP  seconds since 1970             four bytes of seconds, then the fraction
 */
#include "mysql/binlog/temporal_old.h"

#include "mysql/binlog/logged_type.h"
#include "mysql/binlog/temporal.h"

enum {
    US_PER_SECOND = 1000000,
    TIME_ZERO_SECONDS = 839 * 3600,
    MAX_YEAR = 9999,
};

static const uint32_t units_per_second[] = {1, 10, 100, 1000, 10000, 100000, 1000000};

bool temporal_is_old(uint8_t type)
{
    return type == LOGGED_OLD_TIME || type == LOGGED_OLD_DATETIME || type == LOGGED_OLD_TIMESTAMP;
}

unsigned temporal_old_size(uint8_t type, unsigned digits)
{
    static const uint8_t time_sizes[] = {3, 4, 4, 5, 5, 5, 6};
    static const uint8_t datetime_sizes[] = {8, 6, 6, 7, 7, 7, 8};
    if (type == LOGGED_OLD_TIMESTAMP)
        return TEMPORAL_TIMESTAMP_BYTES + temporal_fraction_size(digits);
    return type == LOGGED_OLD_TIME ? time_sizes[digits] : datetime_sizes[digits];
}

static unsigned take_digit(uint64_t *number, unsigned base)
{
    unsigned low = (unsigned)(*number % base);
    *number /= base;
    return low;
}

static bool to_time(uint64_t stored, unsigned digits, struct value *out)
{
    if (digits) {
        int64_t zero = (int64_t)TIME_ZERO_SECONDS * units_per_second[digits];
        if (stored == 0 || stored >= 2 * (uint64_t)zero)
            return false;
        *out = value_int(((int64_t)stored - zero) * (US_PER_SECOND / units_per_second[digits]));
        return true;
    }
    bool negative = stored >> 23;
    uint64_t number = negative ? (UINT64_C(1) << 24) - stored : stored;
    unsigned second = take_digit(&number, 100);
    unsigned minute = take_digit(&number, 100);
    int64_t us = (((int64_t)number * 60 + minute) * 60 + second) * US_PER_SECOND;
    *out = value_int(negative ? -us : us);
    return second < 60 && minute < 60;
}

static bool to_datetime(uint64_t stored, unsigned digits, struct value *out)
{
    struct civil_time time = {0};
    uint32_t units = units_per_second[digits];
    time.microsecond = take_digit(&stored, units) * (US_PER_SECOND / units);
    time.second = take_digit(&stored, digits ? 60 : 100);
    time.minute = take_digit(&stored, digits ? 60 : 100);
    time.hour = take_digit(&stored, digits ? 24 : 100);
    time.day = take_digit(&stored, digits ? 32 : 100);
    time.month = take_digit(&stored, digits ? 13 : 100);
    time.year = (unsigned)stored;
    if (time.second > 59 || time.minute > 59 || time.hour > 23 || time.day > 31 ||
        time.month > 12 || stored > MAX_YEAR)
        return false;
    *out = value_from_civil(TYPE_DATETIME, &time);
    return true;
}

static bool to_timestamp(uint64_t stored, unsigned digits, struct value *out)
{
    uint32_t units = units_per_second[digits];
    unsigned fraction = take_digit(&stored, 1U << (8 * temporal_fraction_size(digits) & 31));
    uint64_t us = stored * US_PER_SECOND + (uint64_t)fraction * (US_PER_SECOND / units);
    *out = us ? value_int((int64_t)us) : (struct value){.kind = VALUE_BAD_DATE};
    return fraction < units;
}

bool temporal_old(uint8_t type, struct cursor in, unsigned digits, struct value *out)
{
    unsigned size = temporal_old_size(type, digits);
    uint64_t stored = 0;
    if (!(digits ? cursor_be(&in, size, &stored) : cursor_le(&in, size, &stored)))
        return false;
    if (type == LOGGED_OLD_TIME)
        return to_time(stored, digits, out);
    return type == LOGGED_OLD_DATETIME ? to_datetime(stored, digits, out)
                                       : to_timestamp(stored, digits, out);
}
