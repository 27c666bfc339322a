/* Bits, from the top:
 *
 *   DATE             year 15, month 4, day 5; little-endian
 *   packed datetime  year * 13 + month 17, day 5, hour 5, minute 6, second 6, microsecond 24
 *   packed time      hour 10, minute 6, second 6, microsecond 24
 *
 * DATETIME and TIME are the packed forms with a shorter fraction, as one signed big-endian number
 * with its top bit flipped. TIMESTAMP is big-endian seconds since 1970, then the fraction. */
#include "mysql/binlog/temporal.h"

enum {
    MICROSECOND_BITS = 24,
    US_PER_SECOND = 1000000,
    MAX_YEAR = 9999,
};

/* By the fraction's size: it counts hundredths, ten-thousandths or millionths. */
static const uint32_t us_per_unit[] = {0, 10000, 100, 1};

static unsigned take_bits(uint64_t *bits, unsigned count)
{
    unsigned low = (unsigned)(*bits & ((UINT64_C(1) << (count & 63)) - 1));
    *bits >>= count;
    return low;
}

/* Leaves the hour and all above it. */
static bool take_minutes(uint64_t *packed, struct civil_time *out)
{
    *out = (struct civil_time){0};
    out->microsecond = take_bits(packed, MICROSECOND_BITS);
    out->second = take_bits(packed, 6);
    out->minute = take_bits(packed, 6);
    return out->microsecond < US_PER_SECOND && out->second < 60 && out->minute < 60;
}

bool temporal_unpack_datetime(uint64_t packed, struct civil_time *out)
{
    if (!take_minutes(&packed, out))
        return false;
    out->hour = take_bits(&packed, 5);
    out->day = take_bits(&packed, 5);
    out->month = (unsigned)(packed % 13);
    out->year = (unsigned)(packed / 13);
    return out->hour < 24 && out->year <= MAX_YEAR;
}

bool temporal_unpack_time(uint64_t packed, struct civil_time *out)
{
    if (!take_minutes(&packed, out))
        return false;
    out->hour = take_bits(&packed, 10);
    return packed == 0;
}

static bool read_packed(struct cursor in, unsigned whole_size, unsigned digits, uint64_t *packed,
                        bool *negative)
{
    unsigned fraction_size = temporal_fraction_size(digits);
    unsigned size = whole_size + fraction_size;
    uint64_t stored = 0;
    if (fraction_size >= COUNT_OF(us_per_unit) || !cursor_be(&in, size, &stored))
        return false;
    uint64_t zero = UINT64_C(1) << ((8 * size - 1) & 63);
    *negative = stored < zero;
    uint64_t magnitude = *negative ? zero - stored : stored - zero;
    uint32_t us = take_bits(&magnitude, 8 * fraction_size) * us_per_unit[fraction_size];
    *packed = magnitude << MICROSECOND_BITS | us;
    return us < US_PER_SECOND;
}

bool temporal_date(struct cursor in, struct value *out)
{
    uint64_t stored = 0;
    if (!cursor_le(&in, TEMPORAL_DATE_BYTES, &stored))
        return false;
    struct civil_time date = {0};
    date.day = take_bits(&stored, 5);
    date.month = take_bits(&stored, 4);
    date.year = (unsigned)stored;
    if (date.month > 12 || date.year > MAX_YEAR)
        return false;
    *out = value_from_civil(TYPE_DATE, &date);
    return true;
}

bool temporal_datetime(struct cursor in, unsigned digits, struct value *out)
{
    uint64_t packed = 0;
    bool negative = false;
    struct civil_time time;
    if (!read_packed(in, TEMPORAL_DATETIME_BYTES, digits, &packed, &negative) || negative ||
        !temporal_unpack_datetime(packed, &time))
        return false;
    *out = value_from_civil(TYPE_DATETIME, &time);
    return true;
}

bool temporal_timestamp(struct cursor in, unsigned digits, struct value *out)
{
    unsigned fraction_size = temporal_fraction_size(digits);
    uint64_t seconds = 0;
    uint64_t fraction = 0;
    if (!cursor_be(&in, TEMPORAL_TIMESTAMP_BYTES, &seconds) ||
        !cursor_be(&in, fraction_size, &fraction))
        return false;
    uint64_t us = fraction * us_per_unit[fraction_size];
    if (seconds == 0 && us == 0)
        *out = (struct value){.kind = VALUE_BAD_DATE};
    else
        *out = value_int((int64_t)(seconds * US_PER_SECOND + us));
    return us < US_PER_SECOND;
}

bool temporal_time(struct cursor in, unsigned digits, struct value *out)
{
    uint64_t packed = 0;
    bool negative = false;
    struct civil_time time;
    if (!read_packed(in, TEMPORAL_TIME_BYTES, digits, &packed, &negative) ||
        !temporal_unpack_time(packed, &time))
        return false;
    int64_t seconds = ((int64_t)time.hour * 60 + time.minute) * 60 + time.second;
    int64_t us = seconds * US_PER_SECOND + time.microsecond;
    *out = value_int(negative ? -us : us);
    return true;
}
