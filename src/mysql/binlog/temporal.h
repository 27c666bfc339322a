/* Dates and times as MySQL has stored them since 5.6.4. `digits` counts those of the fraction of
 * a second, at most TEMPORAL_MAX_DIGITS. The readers return false for damaged bytes. */
#pragma once

#include "base/cursor.h"
#include "model/value.h"

enum {
    TEMPORAL_MAX_DIGITS = 6,
    TEMPORAL_DATE_BYTES = 3,
    /* Before the fraction. */
    TEMPORAL_TIME_BYTES = 3,
    TEMPORAL_TIMESTAMP_BYTES = 4,
    TEMPORAL_DATETIME_BYTES = 5,
};

static inline unsigned temporal_fraction_size(unsigned digits)
{
    return (digits + 1) / 2;
}

MUST_CHECK bool temporal_date(struct cursor in, struct value *out);
MUST_CHECK bool temporal_datetime(struct cursor in, unsigned digits, struct value *out);
MUST_CHECK bool temporal_timestamp(struct cursor in, unsigned digits, struct value *out);
MUST_CHECK bool temporal_time(struct cursor in, unsigned digits, struct value *out);

/* The server's 64-bit "packed" forms, without their sign, which JSON documents hold. */
MUST_CHECK bool temporal_unpack_datetime(uint64_t packed, struct civil_time *out);
MUST_CHECK bool temporal_unpack_time(uint64_t packed, struct civil_time *out);
